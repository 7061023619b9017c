#include "logs/analyze/ending.h"

#include <algorithm>
#include <ranges>

namespace sonde::logs {
namespace {

// A process's buffered output lands behind its error, and scripts print on after it. Only more
// lines than this are surely new work.
constexpr int64_t kBufferedLines = 150;

bool is_error(const Event& event) {
  return event.severity >= Severity::error && event.role() > Role::noise;
}

// No process gets over these, whatever is printed later.
bool is_lasting(const Event& event) {
  return is_error(event) && (event.role() == Role::root ||
                             (event.role() == Role::cause && event.rule->is_device_failure()));
}

bool is_proof(const Event& event) {
  return is_error(event) &&
         (event.is_final || is_lasting(event) || event.role() == Role::pointer ||
          event.role() == Role::kill || event.role() == Role::likely || event.role() == Role::stop);
}

// One file's part.
class FileEnding {
 public:
  FileEnding(const Scan& scan, size_t file, std::vector<size_t> events, Aftermath& aftermath)
      : scan_(scan), file_(scan.files[file]), order_(std::move(events)), all_(aftermath.events) {
    std::ranges::stable_sort(order_, {}, [&](size_t i) { return scan.events[i].last_line; });
    find_last_run();
    aftermath.last_runs.push_back(last_run_);
    for (const size_t i : order_) {
      const Event& event = scan.events[i];
      is_parallel_ |= event.role() == Role::pointer && event.rule->is_known() &&
                      !event.message.starts_with("srun");
      all_[i].later_steps = (file_.end - event.progress).steps;
      all_[i].fate = event.run < last_run_  ? Fate::earlier
                     : event.is_in_baseline ? Fate::usual
                     : event.is_superseded  ? Fate::handled
                                            : Fate::live;
    }
    drop_handled();
    find_proofs();
  }

  bool has_proof() const { return !proofs_.empty() || summary_line_ > 0; }

  std::optional<int64_t> final_success() const {
    constexpr int64_t kLongestSummary = 60;
    const auto is_last = [&](const Success& success, int64_t most_lines) {
      const Progress after = file_.end - success.progress;
      return success.line > 0 && after.lines <= most_lines && after.steps < most_lines / 4;
    };
    if (is_last(own_success_, kBufferedLines)) return own_success_.line;
    return is_last(success_, kLongestSummary / 3) ? std::optional(success_.line) : std::nullopt;
  }

  // `has_proof` and `has_success` are of all files.
  void weigh_errors(bool has_proof, bool has_success) {
    for (const size_t i : order_) {
      const Event& event = scan_.events[i];
      if (all_[i].fate != Fate::live || is_proof(event)) continue;
      const Progress after = measure(event, all_[i]);
      const bool is_outlived = has_proof
                                   ? is_outlived_before_proof(event, after)
                                   : is_outlived_in_the_end(event) ||
                                         (has_success && !final_success() && !is_grave(event));
      if (is_outlived) all_[i].fate = Fate::outlived;
      all_[i].is_buffered =
          is_outlived && has_proof && !event.is_routine && after.lines < kBufferedLines;
    }
    drop_effects();
  }

 private:
  // What only seems a new run is a slow rank's start, or the script's next command.
  void find_last_run() {
    std::vector<uint8_t> failures(file_.runs.size());  // 1 for any, 2 for a process's own.
    for (const size_t i : order_) {
      const Event& event = scan_.events[i];
      const bool is_firm = event.is_final || event.is_traceback ||
                           event.role() >= Role::exception || event.severity == Severity::fatal ||
                           (file_.end - event.progress).lines < 5;
      if (!event.is_superseded && is_error(event) && is_firm)
        failures[event.run] = std::max<uint8_t>(
            failures[event.run], is_own_failure(event) || event.role() == Role::stop ? 2 : 1);
    }
    uint8_t failure = 0;
    for (last_run_ = file_.runs.size() - 1;; --last_run_) {
      const Run& run = file_.runs[last_run_];
      if (success_.line == 0) success_ = run.success;
      if (own_success_.line == 0) own_success_ = run.own_success;
      failure = std::max(failure, failures[last_run_]);
      if (last_run_ == 0 || run.has_banner || failure == 2 || (failure == 1 && run.is_certain))
        return;
      const Progress work = file_.end - run.start;
      const Progress before = run.start - file_.runs[last_run_ - 1].start;
      const bool is_whole =
          success_.line > 0 && (work.lines > before.lines || work.steps >= kTellingSteps);
      if (failure == 0 && (is_whole || (run.is_certain && work.steps >= 20))) return;
    }
  }

  bool is_live(size_t i) const { return all_[i].fate == Fate::live; }

  // A process that dies of one exception has handled those that it printed before.
  void drop_handled() {
    std::vector<const Event*> later;
    for (const size_t i : std::views::reverse(order_)) {
      const Event& event = scan_.events[i];
      if (!is_live(i) || !is_error(event) || is_lasting(event)) continue;
      for (const Event* next : later) {
        if (next->kind == event.kind) continue;
        if (has_handled(*next, event)) all_[i].fate = Fate::handled;
        if (is_live(i) && has_replaced(*next, event)) all_[i].fate = Fate::outlived;
      }
      constexpr size_t kMostCompared = 64;
      if (is_live(i) && event.is_final && is_own_failure(event) && later.size() < kMostCompared)
        later.push_back(&event);
    }
  }

  static bool has_handled(const Event& later, const Event& earlier) {
    constexpr size_t kTelling = 30;
    if (!later.is_traceback || !is_own_failure(earlier) || earlier.is_relayed) return false;
    if (!earlier.is_exception)
      return earlier.message.size() >= kTelling &&
             later.message.find(earlier.message.substr(0, kTelling)) != std::string::npos;
    if (earlier.is_final)
      return earlier.rank && earlier.rank == later.rank && earlier.is_traceback &&
             later.progress.lines > earlier.progress.lines + 8;
    return may_be_same_process(earlier, later) &&
           (later.pid || !earlier.pid || !earlier.is_traceback);
  }

  // The job went on after one process's end, or was started again.
  bool has_replaced(const Event& later, const Event& earlier) const {
    if (!earlier.is_final || (earlier.rank && later.rank && earlier.rank != later.rank))
      return false;
    const Progress between = later.progress - earlier.progress;
    if (between.steps >= kTellingSteps || between.lines >= kBufferedLines) return true;
    // A script's next command fails for want of the first one's output.
    if (later.rule->category == "storage" || earlier.is_relayed) return false;
    const bool is_same_script = !earlier.script.empty() && earlier.script == later.script;
    // A process may also abort as it cleans up after its exception.
    const bool is_other_program = !later.is_traceback && later.rule->category == "application" &&
                                  later.first_line > earlier.last_line + 1;
    const bool is_serial =
        !is_parallel_ && earlier.count == 1 && later.count == 1 && earlier.pid == later.pid;
    if (is_serial && earlier.is_traceback && (is_same_script || is_other_program)) return true;
    return later.is_traceback && between.lines >= (is_same_script ? 1 : 8);
  }

  bool has_gone_on_after_end(const Event& event) const {
    const Progress after = file_.end - event.progress;
    // A program that gives up in good order still prints its usual last lines.
    const bool has_given_up =
        !event.is_traceback && event.role() != Role::pointer && after.steps < 20;
    if (own_success_.line > event.last_line && after.lines >= 10 && !has_given_up) return true;
    if (success_.line > event.last_line && after.steps >= 20) return true;
    if (event.role() == Role::stop && after.lines >= 2 * kBufferedLines) return true;
    return after.lines >= (after.steps >= 5 ? kBufferedLines : 20 * kBufferedLines);
  }

  // `next` is the nearest later proof that the job did not get over.
  Fate fate_of_proof(const Event& event, const Event* next) const {
    if (is_lasting(event)) return Fate::live;
    const Progress after = (next != nullptr ? next->progress : file_.end) - event.progress;
    if (!event.is_final) {
      const bool is_outlived =
          next != nullptr ? is_outlived_before_proof(event, after) : is_outlived_in_the_end(event);
      return is_outlived ? Fate::outlived : Fate::live;
    }
    if (next != nullptr) {
      if (after.steps < 5 || !has_gone_on_after_end(event)) return Fate::live;
      return is_own_failure(event) && next->role() != Role::stop ? Fate::distant : Fate::outlived;
    }
    if (has_gone_on_after_end(event)) return Fate::outlived;
    return is_own_failure(event) && after.lines >= 2 * kBufferedLines ? Fate::distant : Fate::live;
  }

  void find_proofs() {
    const Event* next = nullptr;
    for (const size_t i : std::views::reverse(order_)) {
      const Event& event = scan_.events[i];
      if (!is_live(i) || !is_proof(event)) continue;
      if (event.rule->is_summary) {
        const bool is_of_last_job = summary_line_ == 0 || summary_line_ - event.last_line < 4;
        if (!is_of_last_job) all_[i].fate = Fate::earlier;
        summary_line_ = std::max(summary_line_, event.last_line);
        continue;
      }
      all_[i].fate = fate_of_proof(event, next);
      if (!is_live(i)) continue;
      proofs_.push_back(&event);
      next = &event;
    }
    std::ranges::reverse(proofs_);
    for (const size_t i : order_) {
      const Event& event = scan_.events[i];
      all_[i].follows_proof = !proofs_.empty() && proofs_[0]->line < event.line;
    }
  }

  // The work between an event and the next proof, or the one before if that is nearer.
  Progress measure(const Event& event, Relevance& relevance) const {
    const auto next = std::ranges::lower_bound(proofs_, event.last_line, {}, &Event::last_line);
    Progress after = (next == proofs_.end() ? file_.end : (*next)->progress) - event.progress;
    if (next == proofs_.end() && !proofs_.empty()) {
      const Progress since = event.progress - proofs_.back()->progress;
      if (since.lines < after.lines) after = {since.lines, 0, since.warnings};
    }
    relevance.distance = after.lines + after.warnings / 2;
    return after;
  }

  // Other ranks go on for a while without the one that has failed.
  bool is_outlived_before_proof(const Event& event, const Progress& after) const {
    const auto own = file_.rank_steps.find(event.rank.value_or(-1));
    const int64_t steps = own != file_.rank_steps.end()
                              ? std::min(after.steps, own->second - event.rank_steps)
                              : after.steps;
    if (event.severity == Severity::fatal && !event.is_traceback && !event.is_exception)
      return steps >= kTellingSteps && after.lines >= 20;
    return steps >= kTellingSteps || (event.is_routine && !is_grave(event));
  }

  static bool is_grave(const Event& event) {
    return is_error(event) && (event.severity == Severity::fatal || event.role() >= Role::likely);
  }

  // Nothing shows a failure, so only what stands near the end can have been one.
  bool is_outlived_in_the_end(const Event& event) const {
    const Progress after = file_.end - event.progress;
    const bool is_done = success_.line > event.last_line;
    if (event.severity < Severity::complaint || event.role() == Role::noise ||
        after.steps >= kTellingSteps || own_success_.line > event.last_line ||
        (event.is_routine && !is_grave(event)))
      return true;
    if (event.severity == Severity::complaint)
      return is_done || final_success() || after.lines + after.warnings > 2;
    if (is_done && (event.follows_success || after.steps > 0)) return true;
    if (is_grave(event)) return after.lines > (is_done ? 10 : 100);
    return after.lines > (is_done ? 4 : 30) || own_success_.line > 0 ||
           file_.last_line - event.last_line > 40;
  }

  void drop_effects() {
    const auto order = std::ranges::find_if(proofs_, [](const Event* event) {
      return event->role() == Role::stop && event->rule->is_final;
    });
    if (order == proofs_.end()) return;
    for (const size_t i : order_) {
      const Event& event = scan_.events[i];
      if (is_live(i) && event.line > (*order)->line && event.role() != Role::root &&
          event.role() != Role::stop)
        all_[i].fate = Fate::effect;
    }
  }

  const Scan& scan_;
  const LogFile& file_;
  std::vector<size_t> order_;  // Of its events, by their last occurrence.
  std::vector<Relevance>& all_;
  size_t last_run_ = 0;
  int64_t summary_line_ = 0;
  bool is_parallel_ = scan_.ranks.size() > 1;  // Several processes write at once.
  Success success_;
  Success own_success_;
  std::vector<const Event*> proofs_;
};

}  // namespace

bool is_own_failure(const Event& event) {
  return event.role() == Role::error || event.role() >= Role::exception;
}

bool is_timeout(const Event& event) { return event.rule->category == "collective-timeout"; }

bool may_be_same_process(const Event& a, const Event& b) {
  if (a.rank && b.rank) return a.rank == b.rank;
  return a.pid && b.pid ? a.pid == b.pid : a.file == b.file;
}

Aftermath find_aftermath(const Scan& scan, Recorded recorded) {
  Aftermath aftermath{std::vector<Relevance>(scan.events.size())};
  std::vector<std::vector<size_t>> by_file(scan.files.size());
  for (size_t i = 0; i < scan.events.size(); ++i) by_file[scan.events[i].file].push_back(i);
  std::vector<FileEnding> files;
  files.reserve(by_file.size());
  aftermath.has_proof = recorded != Recorded::nothing;
  aftermath.has_exited = recorded == Recorded::lone_exit;
  for (size_t file = 0; file < by_file.size(); ++file) {
    const FileEnding& ending = files.emplace_back(scan, file, std::move(by_file[file]), aftermath);
    aftermath.has_proof |= ending.has_proof();
    if (const std::optional<int64_t> line = ending.final_success())
      aftermath.success = {file, *line};
  }
  // A job's two streams are two files; many files are many processes or jobs.
  const bool speaks_for_all =
      aftermath.success && files.size() == 2 && scan.counts.empty() && scan.ranks.size() < 2;
  for (FileEnding& file : files) file.weigh_errors(aftermath.has_proof, speaks_for_all);
  return aftermath;
}

}  // namespace sonde::logs
