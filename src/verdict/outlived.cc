#include "verdict/outlived.h"

#include <unordered_set>

#include "comm/analyze/timing.h"
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

class LaterProgress {
 public:
  LaterProgress(const Run& run, const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      const KindClass kind_class = finding.kind_class();
      if ((kind_class == KindClass::order || kind_class == KindClass::end) && finding.when.end_ns)
        troubles_.push_back(*finding.when.end_ns);
    }
    std::ranges::sort(troubles_);
    for (const auto* kind : {&run.records().mpi, &run.records().queues}) {
      for (const comm::Record& record : *kind)
        records_.emplace(job::ProcessId{record.host(), record.header().pid}, &record);
    }
    for (const system::Process& process : run.system().processes)
      processes_[{process.host, process.last().pid}] = &process;
  }

  bool follows(const Finding& finding) const {
    const int64_t seen_ns = *finding.when.end_ns;
    const int64_t until_ns = trouble_from(seen_ns);
    const job::ProcessId id{finding.subject.host, finding.subject.pid.value_or(0)};
    // A loop that polls makes calls too, so any call counts only after one that had blocked.
    const bool was_in_call = is(finding, Kind::waits_in_collective, Kind::waits_for_message) &&
                             finding.basis == job::Basis::recorded;
    for (auto [entry, end] = records_.equal_range(id); entry != end; ++entry) {
      if (comm::has_progressed(*entry->second, seen_ns, until_ns, was_in_call)) return true;
    }
    const auto process = processes_.find(id);
    return process != processes_.end() &&
           is(finding, Kind::stuck, Kind::blocked, Kind::locked_out) &&
           finding.subject.thread == finding.subject.pid &&
           has_woken(*process->second, seen_ns, until_ns);
  }

 private:
  // What a job does as it is ended is no progress.
  int64_t trouble_from(int64_t seen_ns) const {
    const auto next =
        std::ranges::lower_bound(troubles_, seen_ns - std::min(seen_ns, 60 * kSecond));
    return next == troubles_.end() ? INT64_MAX : *next - std::min(*next, kSecond / 2);
  }

  static bool has_woken(const system::Process& process, int64_t seen_ns, int64_t until_ns) {
    constexpr auto kCpu = record::ProcessSample::cpu_ns;
    const auto last = std::ranges::upper_bound(process.times_ns, until_ns);
    const auto first = std::ranges::upper_bound(process.times_ns, seen_ns);
    if (last - first < 2) return false;
    const double used = process.total_at(kCpu, last[-1]) - process.total_at(kCpu, *first);
    const double share = process.share(kCpu, *first, last[-1]);
    const double before = process.share(kCpu, seen_ns - std::min(seen_ns, kSecond), seen_ns);
    return used > 0.2 * kSecond && share > std::max(0.05, 10 * before);
  }

  std::vector<int64_t> troubles_;
  std::multimap<job::ProcessId, const comm::Record*> records_;
  std::map<job::ProcessId, const system::Process*> processes_;
};

}  // namespace

bool drop_outlived_positions(const Run& run, std::vector<Finding>& findings) {
  std::unordered_set<std::string_view> snapshots;
  for (const stacks::Process& process : run.stacks().processes) {
    if (process.is_live && !process.was_terminated && !process.has_crashed())
      snapshots.insert(process.source);
  }
  if (snapshots.empty()) return false;
  const LaterProgress progress(run, findings);
  const size_t dropped = std::erase_if(findings, [&](const Finding& finding) {
    const KindClass kind_class = finding.kind_class();
    return (kind_class == KindClass::position || kind_class == KindClass::wait) &&
           finding.when.end_ns && snapshots.contains(finding.source.file) &&
           progress.follows(finding);
  });
  if (dropped > 0)
    std::erase_if(findings, [](const Finding& f) { return is(f, Kind::values_differ); });
  return dropped > 0;
}

}  // namespace sonde::verdict
