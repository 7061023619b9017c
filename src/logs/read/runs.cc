#include "logs/read/runs.h"

#include <algorithm>

namespace sonde::logs {

void RunSplitter::note_line(Shape& shape, LineUse use, int64_t line) {
  constexpr size_t kOpenings = 3;
  if (use != LineUse::ordinary && use != LineUse::warning) return;
  if (shape.opens != mark_ && openings_.size() < kOpenings && !has_seen_end_ && end_ == End::none) {
    shape.opens = mark_;
    openings_[shape.hash] = shape.count - 1;
    return;
  }
  if (!may_split_at(shape)) return;
  // A line that each rank prints may be a slow rank's, until the launcher has given up.
  const auto runs = static_cast<int64_t>(file_.runs.size());
  const bool comes_once = shape.count - openings_[shape.hash] <= runs + 1 || runs > 2;
  if (end_ == End::of_job || (comes_once && use == LineUse::ordinary))
    begin_run(line, end_ == End::of_job && comes_once);
}

void RunSplitter::note_banner(int64_t line) {
  if (end_ != End::none) begin_run(line, true);
  Run& run = file_.runs.back();
  if (file_.end.lines - run.start.lines <= 20) run.has_banner = run.is_certain = true;
}

void RunSplitter::note_success(int64_t line, bool is_programs_own) {
  Run& run = file_.runs.back();
  run.success = {line, file_.end};
  if (!is_programs_own) return;
  run.own_success = run.success;
  end_ = End::of_job;
  has_seen_end_ = true;
}

void RunSplitter::note_event(const Event& event) {
  if (event.severity < Severity::error || event.role() <= Role::noise) return;
  const bool is_launchers =
      event.is_final &&
      (event.role() == Role::pointer || event.role() == Role::stop || event.role() == Role::kill);
  end_ = std::max(end_, is_launchers ? End::of_job : End::of_process);
  has_seen_end_ |= event.is_final;
}

void RunSplitter::begin_run(int64_t line, bool is_certain) {
  constexpr size_t kMostRuns = 100000;
  if (file_.runs.size() < kMostRuns) file_.runs.push_back({line, file_.end, is_certain});
  end_ = End::none;
}

}  // namespace sonde::logs
