#include "logs/analyze/diagnosis.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/symbolizer.h"

namespace sonde::logs {
namespace {

bool is_timeout(const Finding& finding) { return finding.rule->category == "collective-timeout"; }

// Position decides only where time cannot.
bool is_earlier(const Finding& a, const Finding& b) {
  if (a.time_ns && b.time_ns && a.time_ns != b.time_ns) return a.time_ns < b.time_ns;
  if (a.file != b.file && a.time_ns.has_value() != b.time_ns.has_value())
    return a.time_ns.has_value();
  return std::pair(a.file, a.line) < std::pair(b.file, b.line);
}

bool may_be_same_process(const Finding& a, const Finding& b) {
  if (a.rank && b.rank) return a.rank == b.rank;
  return a.pid && b.pid ? a.pid == b.pid : a.file == b.file;
}

void identify_processes(Scan& scan, const std::map<int64_t, int64_t>& ranks) {
  std::map<int64_t, const Origin*> by_pid;
  for (const auto& [key, origin] : scan.processes) {
    const auto [entry, is_new] = by_pid.try_emplace(key.second, &origin);
    if (!is_new && entry->second != nullptr && entry->second->rank != origin.rank)
      entry->second = nullptr;
  }
  for (Finding& finding : scan.findings) {
    if (!finding.pid) continue;
    const auto own = scan.processes.find({finding.file, *finding.pid});
    if (const Origin* known = own != scan.processes.end() ? &own->second : by_pid[*finding.pid]) {
      if (!finding.rank) finding.rank = known->rank;
      if (!finding.device) finding.device = known->device;
      if (finding.host.empty()) finding.host = known->host;
    }
    if (!finding.rank && ranks.contains(*finding.pid)) finding.rank = ranks.at(*finding.pid);
  }
}

class Weigher {
 public:
  explicit Weigher(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (finding.rule->role != Role::likely) continue;
      if (first_ == nullptr || is_earlier(finding, *first_)) first_ = &finding;
      if (finding.rank) ranks_.insert(*finding.rank);
      if (finding.pid) pids_.insert(*finding.pid);
    }
  }

  // An error that no rule knows outweighs timeouts if it came first, in a process that had none.
  Role weigh(const Finding& finding) const {
    const Role role = finding.rule->role;
    if (first_ == nullptr ||
        (role != Role::exception && role != Role::unknown && role != Role::wrapper))
      return role;
    const bool is_other = finding.rank && !ranks_.empty()
                              ? !ranks_.contains(*finding.rank)
                              : finding.pid && !pids_.empty() && !pids_.contains(*finding.pid);
    const bool is_first = is_earlier(finding, *first_) ||
                          (finding.file != first_->file && !finding.time_ns && finding.rank);
    if (is_first && (is_other || role == Role::exception)) return Role::exception;
    return std::min(role, Role::wrapper);
  }

 private:
  const Finding* first_ = nullptr;
  std::set<int64_t> ranks_;
  std::set<int64_t> pids_;
};

// One fault is reported over several lines, each with a part of what is known.
void complete_cause(Finding& cause, const std::vector<Finding>& findings) {
  for (const Finding& other : findings) {
    if (other.rule->category != cause.rule->category || !may_be_same_process(cause, other))
      continue;
    cause.site.complete(other.site);
    if (!cause.rank) cause.rank = other.rank;
    if (!cause.pid) cause.pid = other.pid;
    if (!cause.device) cause.device = other.device;
    if (cause.host.empty()) cause.host = other.host;
    if (cause.code.empty()) cause.code = other.code;
  }
}

void blame_silent_ranks(Diagnosis& diagnosis) {
  const Scan& scan = diagnosis.scan;
  std::map<int64_t, std::optional<int64_t>> timed_out;
  for (const Finding& finding : scan.findings) {
    if (is_timeout(finding) && finding.rank)
      timed_out[*finding.rank] = std::max(timed_out[*finding.rank], finding.sequence_number);
  }
  if (timed_out.empty()) return;
  std::set<int64_t> members = scan.ranks;
  // A log of one node has only some of a large job's ranks.
  if (scan.job_size <= 2 * std::ssize(members)) {
    for (int64_t rank = 0; rank < scan.job_size; ++rank) members.insert(rank);
  }
  if (const int64_t last = timed_out.rbegin()->first; last < 2 * std::ssize(timed_out)) {
    for (int64_t rank = 0; rank < last; ++rank) members.insert(rank);
  }
  std::ranges::copy_if(members, std::back_inserter(diagnosis.suspects),
                       [&](int64_t rank) { return !timed_out.contains(rank); });
  diagnosis.why_suspected = "did not time out";
  if (!diagnosis.suspects.empty()) return;
  const auto [least, most] =
      std::ranges::minmax_element(timed_out, {}, [](const auto& entry) { return entry.second; });
  for (const auto& [rank, number] : timed_out) {
    if (number && number == least->second && number != most->second)
      diagnosis.suspects.push_back(rank);
  }
  diagnosis.why_suspected = "timed out at an earlier collective than the others";
}

void fold_follow_on(Diagnosis& diagnosis, const Finding* cause) {
  std::unordered_map<std::string_view, size_t> numbers;
  for (const Finding& finding : diagnosis.scan.findings) {
    if (&finding == cause) continue;
    const auto [entry, is_new] = numbers.try_emplace(finding.kind, numbers.size());
    if (is_new) diagnosis.follow_on.push_back({finding});
    FollowOn& folded = diagnosis.follow_on[entry->second];
    if (is_earlier(finding, folded.first)) folded.first = finding;
    folded.count += finding.count;
    if (finding.rank) folded.ranks.push_back(*finding.rank);
  }
  std::ranges::stable_sort(diagnosis.follow_on, std::greater(),
                           [](const FollowOn& folded) { return folded.first.rule->role; });
}

}  // namespace

std::optional<int64_t> Diagnosis::blamed_rank() const {
  if (!suspects.empty()) return suspects[0];
  return cause && !is_timeout(*cause) ? cause->rank : std::nullopt;
}

Diagnosis diagnose(Scan scan, const Rules& rules, const std::map<int64_t, int64_t>& ranks) {
  identify_processes(scan, ranks);
  Diagnosis diagnosis{std::move(scan)};
  const std::vector<Finding>& findings = diagnosis.scan.findings;
  const Weigher weigher(findings);
  const Finding* best = nullptr;
  for (const Finding& finding : findings) {
    const Role role = weigher.weigh(finding);
    if (role == Role::noise) continue;
    if (best == nullptr || role > weigher.weigh(*best) ||
        (role == weigher.weigh(*best) && is_earlier(finding, *best)))
      best = &finding;
  }
  fold_follow_on(diagnosis, best);
  if (best == nullptr) return diagnosis;
  diagnosis.cause = *best;
  diagnosis.advice = rules.advice_for(*best->rule);
  if (is_timeout(*best)) {
    blame_silent_ranks(diagnosis);
  } else {
    complete_cause(*diagnosis.cause, findings);
  }
  return diagnosis;
}

void find_kernel_source(Diagnosis& diagnosis, const symbols::SearchPaths& paths,
                        Warnings& warnings) {
  if (!diagnosis.cause || diagnosis.cause->site.kernel.empty() || !diagnosis.cause->site.offset ||
      paths.directories.empty())
    return;
  const Site& site = diagnosis.cause->site;
  Warnings ignored;
  for (const std::string& folder : paths.directories) {
    for (const std::string& name : list_files(folder, warnings)) {
      const elf::ImagePtr image = symbols::open_if_present(join_path(folder, name), ignored);
      if (!image || as_text(image->bytes()).find(site.kernel) == std::string_view::npos) continue;
      symbols::Symbolizer symbolizer(image, "", paths, warnings);
      for (const auto& symbol : symbolizer.symbols().entries()) {
        if (symbol.name != site.kernel) continue;
        const dwarf::Place place =
            symbolizer.lookup(std::array{symbol.range.begin + *site.offset})[0].level(0).place;
        if (place.line == 0) continue;
        diagnosis.source = fmt::format("{}:{}", place.file, place.line);
        return;
      }
    }
  }
  warnings.add(
      fmt::format("no object in --symbol_path has source lines for the kernel {}", site.kernel));
}

}  // namespace sonde::logs
