// Counts what a job prints while it works, for the file and for each rank.
#pragma once

#include "logs/read/shapes.h"
#include "logs/scan.h"

namespace sonde::logs {

class WorkCounter {
 public:
  WorkCounter(LogFile& file, std::optional<int64_t> file_rank)
      : file_(file), file_rank_(file_rank) {}

  void count(Shape& shape, LineUse use, std::optional<int64_t> label) {
    const int64_t lines = use >= LineUse::ordinary ? 1 : 0;
    // One line may be a setting, such as "batch 32". It is a step once its like has followed.
    const int64_t steps = use < LineUse::step ? 0 : shape.count == 1 ? 0 : shape.count == 2 ? 2 : 1;
    file_.end.lines += lines;
    file_.end.steps += steps;
    file_.end.warnings += use == LineUse::warning ? 1 : 0;
    if (label || file_rank_) shape.note_rank(label ? *label : *file_rank_);
    if (!label || *label >= kMostRanks) return;
    if (*label >= std::ssize(ranks_)) ranks_.resize(*label + 1);
    RankWork& rank = ranks_[*label];
    rank = {rank.lines + lines, rank.steps + steps, true};
  }

  void note_done() { lines_when_done_ = file_.end.lines; }
  bool is_just_done() const { return lines_when_done_ && file_.end.lines - *lines_when_done_ <= 2; }

  const Progress& progress() const { return file_.end; }
  std::optional<int64_t> file_rank() const { return file_rank_; }
  int64_t steps_of(std::optional<int64_t> rank) const { return work_of(rank).steps; }
  // The file's, for what has no label.
  int64_t lines_of(std::optional<int64_t> label) const {
    return label ? work_of(label).lines : file_.end.lines;
  }

  void finish(std::set<int64_t>& seen_ranks) const {
    int64_t labelled_steps = 0;
    for (const RankWork& rank : ranks_) labelled_steps += rank.steps;
    for (int64_t rank = 0; rank < std::ssize(ranks_); ++rank) {
      if (!ranks_[rank].is_seen) continue;
      seen_ranks.insert(rank);
      if (2 * labelled_steps > file_.end.steps) file_.rank_steps[rank] = ranks_[rank].steps;
    }
  }

 private:
  static constexpr int64_t kMostRanks = 200000;

  struct RankWork {
    int64_t lines = 0;
    int64_t steps = 0;
    bool is_seen = false;
  };

  RankWork work_of(std::optional<int64_t> rank) const {
    return rank && *rank >= 0 && *rank < std::ssize(ranks_) ? ranks_[*rank] : RankWork();
  }

  LogFile& file_;
  std::optional<int64_t> file_rank_;
  std::vector<RankWork> ranks_;
  std::optional<int64_t> lines_when_done_;
};

}  // namespace sonde::logs
