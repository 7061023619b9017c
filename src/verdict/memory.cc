#include "verdict/memory.h"

#include "base/text.h"
#include "profile/analyze/memory.h"
#include "system/growth.h"

namespace sonde::verdict {
namespace {

using job::Finding;
using job::Kind;

bool points_to_memory(const Finding& finding) {
  return finding.kind == Kind::oom_kill || finding.kind == Kind::printed_oom_kill ||
         finding.kind == Kind::near_memory_limit || finding.has_message("memory");
}

void add_limit(const Run& run, Finding& kill) {
  const auto node = std::ranges::find(run.system().nodes, kill.subject.host, &system::Node::host);
  const int64_t* is_cgroups = kill.argument<int64_t>("is_cgroups");
  const bool is_hosts = is_cgroups != nullptr && *is_cgroups == 0;
  const bool has_size = node != run.system().nodes.end() && is_cgroups != nullptr && !is_hosts;
  kill.arguments.push_back(
      {"limit",
       job::nested({is_hosts ? "oom.host" : "oom.cgroup",
                    {{"size", has_size ? size_text(node->samples.back().memory_limit) : ""}}})});
}

job::Subject subject_of(const Run& run, const system::Process& process) {
  job::Subject subject{.host = process.host, .pid = process.last().pid};
  const job::Identity* own = run.roster().find(process.host, process.last().pid);
  const job::Identity* identity =
      own != nullptr ? own : run.roster().find(process.host, process.last().parent);
  if (identity != nullptr) subject.ranks = job::RankSet::of(identity->rank);
  subject.is_helper = !subject.ranks.empty() && (own == nullptr || own->is_helper);
  return subject;
}

Finding growth_finding(const Run& run, const system::Process& process,
                       const system::Growth& growth) {
  const double seconds = 1e-9 * static_cast<double>(growth.end_ns - growth.begin_ns);
  const auto time_text = [](double time) {
    return fmt::format("{:.{}f}", time, time < 10 ? 1 : 0);
  };
  return {
      .kind = Kind::memory_grew,
      .subject = subject_of(run, process),
      .arguments = {{"from", size_text(growth.from_bytes)},
                    {"to", size_text(growth.to_bytes)},
                    {"time", time_text(seconds)},
                    {"rate", size_text(static_cast<double>(growth.bytes()) / seconds)},
                    {"start", growth.begin_ns == process.times_ns[0]
                                  ? ""
                                  : time_text(1e-9 * static_cast<double>(growth.begin_ns -
                                                                         process.times_ns[0]))}},
      .when = {.end_ns = growth.end_ns},
      .signature = "memory"};
}

void add_holder(const Run& run, std::span<const File> heap_files, const job::Subject& subject,
                std::vector<Finding>& findings, Warnings& warnings) {
  const auto holder =
      profile::largest_holder(heap_files, subject.host, *subject.pid, run.paths(), warnings);
  if (!holder || 2 * holder->total_bytes < holder->resident_bytes) return;
  findings.push_back({.kind = Kind::memory_held,
                      .subject = subject,
                      .arguments = {{"bytes", size_text(holder->bytes)},
                                    {"total", size_text(holder->total_bytes)}},
                      .site = holder->site});
}

// Those that were still there when memory ran out, and grew at least half as much as the most.
void add_growth(const Run& run, std::span<const File> heap_files, const Finding& sign,
                std::vector<Finding>& findings, Warnings& warnings) {
  constexpr int64_t kLeastGrowth = 16 << 20;
  constexpr int64_t kRecentNs = 60'000'000'000;
  const bool is_own_limit = sign.has_message("memory");
  std::multimap<int64_t, std::pair<const system::Process*, system::Growth>, std::greater<>> grown;
  int64_t last_ns = 0;
  for (const system::Process& process : run.system().processes)
    last_ns = std::max(last_ns, process.times_ns.back());
  for (const system::Process& process : run.system().processes) {
    const system::Growth growth = last_growth(process);
    const bool is_concerned = (sign.subject.host.empty() || process.host == sign.subject.host) &&
                              (!is_own_limit || sign.subject.pid == process.last().pid);
    if (is_concerned && growth.bytes() >= kLeastGrowth &&
        last_ns - process.times_ns.back() < kRecentNs)
      grown.emplace(growth.bytes(), std::pair(&process, growth));
  }
  for (const auto& [bytes, own] : grown) {
    if (2 * bytes >= grown.begin()->first)
      findings.push_back(growth_finding(run, *own.first, own.second));
  }
  if (!grown.empty())
    add_holder(run, heap_files, subject_of(run, *grown.begin()->second.first), findings, warnings);
}

}  // namespace

void explain_memory(const Run& run, std::span<const File> heap_files,
                    std::vector<job::Finding>& findings, Warnings& warnings) {
  std::optional<Finding> sign;
  for (Finding& finding : findings) {
    if (finding.kind == Kind::oom_kill) add_limit(run, finding);
    if (points_to_memory(finding) && (!sign || finding.kind == Kind::oom_kill)) sign = finding;
  }
  const bool is_absurd =
      sign && sign->has_message("memory") &&
      sign->argument<std::vector<job::Message>>("memory")->front().key == "memory.absurd";
  if (sign && !is_absurd) add_growth(run, heap_files, *sign, findings, warnings);
}

}  // namespace sonde::verdict
