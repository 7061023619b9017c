#include "verdict/status.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "comm/analyze/timing.h"
#include "verdict/performance.h"

namespace sonde::verdict {
namespace {

using Sample = record::ProcessSample;

constexpr int64_t kLatelyNs = 3'000'000'000;

std::string activity_of(const Worker& worker, const job::Pulse& pulse, bool has_ended) {
  if (has_ended) return "ended";
  if (!pulse.call.empty()) return "in " + pulse.call;
  if (worker.process == nullptr) return "unknown";
  const int64_t end = worker.process->times_ns.back();
  const auto rate = [&](Sample::Counter counter) {
    return worker.process->rate(counter, end - kLatelyNs, end);
  };
  if (pulse.waiting_share > 0.5) return "communicating";
  if (rate(Sample::disk_wait_ns) > 0.3e9 ||
      (rate(Sample::storage_bytes) > 1e6 && rate(Sample::cpu_ns) < 0.5e9))
    return "I/O";
  if (rate(Sample::queued_ns) > std::max(2 * rate(Sample::cpu_ns), 0.3e9))
    return "waiting for a core";
  return rate(Sample::team_cpu_ns) + rate(Sample::queued_ns) > 0.3e9 ? "computing" : "blocked";
}

StatusRow row_of(const Run& run, const Worker& worker, const job::Pulse& pulse,
                 const system::Node* node, bool has_ended) {
  has_ended |=
      node != nullptr && worker.process->times_ns.back() < node->samples.back().time_ns - kLatelyNs;
  StatusRow row{worker.rank >= 0 ? RankSet{worker.rank} : RankSet(),
                activity_of(worker, pulse, has_ended)};
  if (pulse.source != job::Steps::none)
    std::tie(row.step, row.step_ns) = std::pair(pulse.steps, pulse.step_ns);
  if (const auto use = run.device_use().find(worker.host); use != run.device_use().end())
    row.device_percent = use->second;
  if (worker.process == nullptr || has_ended) return row;
  const int64_t end = worker.process->times_ns.back();
  const auto share = [&](record::ProcessSample::Counter counter) {
    return worker.process->share(counter, end - kLatelyNs, end);
  };
  row.cpu_percent = std::llround(std::min(
      100 * (share(record::ProcessSample::user_ns) + share(record::ProcessSample::system_ns)),
      1e9));
  row.resident_bytes = worker.process->last().resident_bytes;
  if (node != nullptr) row.memory_limit = node->samples.back().memory_limit;
  return row;
}

// A job's printed steps count for all of its ranks.
void prefer_printed_steps(const system::History& history, job::Pulse& pulse) {
  const auto node = std::ranges::max_element(
      history.nodes, {}, [](const system::Node& own) { return own.samples.back().progress; });
  if (node == history.nodes.end() || node->samples.back().progress <= 0 ||
      pulse.source > job::Steps::progress)
    return;
  const record::NodeSample& last = node->samples.back();
  pulse.source = job::Steps::progress;
  pulse.steps = last.progress;
  pulse.step_ns.reset();
  for (const record::NodeSample& then : node->samples) {
    if (then.progress > 0 && then.progress < last.progress &&
        (!pulse.step_ns || then.progress <= last.progress - 8))
      pulse.step_ns = (last.time_ns - then.time_ns) / (last.progress - then.progress);
  }
}

// Ranks are read one after another, and records are a moment old, so steps differ a little.
bool are_alike(const StatusRow& a, const StatusRow& b) {
  const int64_t slack = 1 + kLatelyNs / 10 / std::max<int64_t>(a.step_ns.value_or(kLatelyNs), 1);
  const auto is_near = [](std::optional<int64_t> x, std::optional<int64_t> y) {
    return x.value_or(0) / 2 <= y.value_or(0) && y.value_or(0) / 2 <= x.value_or(0);
  };
  return a.activity == b.activity && std::abs(a.step.value_or(0) - b.step.value_or(0)) <= slack &&
         is_near(a.resident_bytes, b.resident_bytes);
}

Cell figure(std::optional<int64_t> value, std::string (*text)(int64_t)) {
  return value ? Cell::figure(text(*value)) : Cell(value);
}

}  // namespace

Status status_of(const Run& run, int64_t now_ns) {
  constexpr std::string_view kSources[] = {"", "collectives", "collectives", "progress",
                                           "sonde_step"};
  Status status{judge(run.roster(), run.findings()).state};
  std::map<int64_t, job::Pulse> pulses = comm::pulses_of(run.records(), run.roster(), now_ns);
  std::map<int64_t, Worker> workers;
  for (const auto& [rank, host] : run.roster().hosts) workers[rank] = {rank, host};
  for (Worker& worker : workers_of(run)) workers[worker.rank] = std::move(worker);
  std::map<std::string_view, const system::Node*> nodes;
  for (const system::Node& node : run.system().nodes) nodes[node.host] = &node;
  job::Pulse printed;
  prefer_printed_steps(run.system(), printed);
  for (const auto& [rank, worker] : workers) {
    job::Pulse& pulse = pulses[rank];
    if (printed.source > pulse.source)
      std::tie(pulse.source, pulse.steps, pulse.step_ns) =
          std::tie(printed.source, printed.steps, printed.step_ns);
    if (pulse.source != job::Steps::none) status.step_source = kSources[pulse.source];
    const StatusRow row =
        row_of(run, worker, pulse, worker.process != nullptr ? nodes[worker.host] : nullptr,
               status.state == State::ended);
    const auto like = std::ranges::find_if(
        status.rows, [&](const StatusRow& other) { return are_alike(other, row); });
    if (like == status.rows.end()) {
      status.rows.push_back(row);
      continue;
    }
    like->ranks.add(row.ranks);
    like->resident_bytes = std::max(like->resident_bytes, row.resident_bytes);
  }
  return status;
}

std::string status_text(const Status& status, const Style& style) {
  constexpr size_t kMostRows = 40;
  const auto in_percent = [](int64_t value) { return fmt::format("{}%", value); };
  const auto in_mebibytes = [](int64_t value) { return fmt::format("{} MiB", value >> 20); };
  Table table{
      "", "", {"ranks", "step", "step time", "activity", "CPU", "memory", "limit", "devices"}};
  for (const StatusRow& row : status.rows) {
    table.rows.push_back(
        {shortened(row.ranks.text(), 32), row.step, figure(row.step_ns, duration_text),
         row.activity, figure(row.cpu_percent, in_percent),
         figure(row.resident_bytes, in_mebibytes), figure(row.memory_limit, in_mebibytes),
         figure(row.device_percent, in_percent)});
  }
  const char* state = status.state == State::running ? "is running"
                      : status.state == State::ended ? "has ended"
                                                     : "may or may not be running";
  const std::string source =
      status.step_source.empty()           ? ""
      : status.step_source == "progress"   ? " Steps are lines that match --progress."
      : status.step_source == "sonde_step" ? " Steps are calls of sonde_step()."
                                           : " Steps are counted by its collectives.";
  return fmt::format("The job {}.{}\n{}", state, source, table.text(style, kMostRows));
}

std::string status_json(const Status& status, const Warnings& warnings) {
  Json rows = Json::array();
  for (const StatusRow& row : status.rows) {
    rows.push_back({{"ranks", or_null(row.ranks.text())},
                    {"step", or_null(row.step)},
                    {"step_ns", or_null(row.step_ns)},
                    {"activity", row.activity},
                    {"cpu_percent", or_null(row.cpu_percent)},
                    {"resident_bytes", or_null(row.resident_bytes)},
                    {"memory_limit", or_null(row.memory_limit)},
                    {"device_percent", or_null(row.device_percent)}});
  }
  return dump({{"state", name_of(status.state)},
               {"step_source", or_null(std::string(status.step_source))},
               {"groups", rows},
               {"warnings", warnings.list()}}) +
         '\n';
}

}  // namespace sonde::verdict
