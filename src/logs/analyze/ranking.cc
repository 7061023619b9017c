#include "logs/analyze/ranking.h"

#include <algorithm>
#include <bit>

namespace sonde::logs {
namespace {

// Among events of equal weight, the earliest is the cause.
enum Weight : int {  // NOLINT(performance-enum-size)
  kNone = 0,
  kAfterFailure = 16,  // A kill or a SIGTERM with which a launcher answered a failure.
  kPointer = 20,
  kLastWords = 24,
  kWarning = 27,
  kHint = 35,
  kComplaint = 40,
  kSignalled = 41,
  kCatchAll = 45,
  kError = 50,
  kRelayed = 52,  // An exception that only passes on, or follows from, another failure.
  kPointedAt = 54,
  kStop = 58,
  kTimeout = 60,
  kHoldout = 62,  // What a rank printed before the others timed out.
  kKill = 65,
  kBeforeKill = 66,
  kFatal = 76,
  kEnd = 80,  // What a process died of.
  kDevice = 95,
  kRoot = 100,
};

// It grows with the logarithm, so that a plain error far up still beats a launcher's notice.
int penalty(int64_t distance) {
  return distance <= 2
             ? 0
             : 4 * (static_cast<int>(std::bit_width(static_cast<uint64_t>(distance - 1))) - 1);
}

class Weigher {
 public:
  Weigher(const Scan& scan, const Aftermath& aftermath, const job::RankSet& holdouts)
      : scan_(scan), aftermath_(aftermath), holdouts_(holdouts) {
    for (size_t i = 0; i < scan.events.size(); ++i) {
      if (aftermath.events[i].fate == Fate::live && scan.events[i].severity >= Severity::error)
        note(scan.events[i]);
    }
  }

  int weigh(size_t index) const {
    const Event& event = scan_.events[index];
    const Relevance& relevance = aftermath_.events[index];
    if (relevance.fate == Fate::distant) return first_timeout_ != nullptr ? kHoldout : kHint;
    if (relevance.fate != Fate::live || event.role() == Role::noise) return kNone;
    if (event.severity < Severity::error) return weigh_wording(event, relevance);
    switch (event.role()) {
      case Role::root: return kRoot;
      case Role::kill: return follows_failure(event) ? kAfterFailure : kKill;
      case Role::likely: return kTimeout;
      case Role::stop:
        if (event.rule->is_final || event.is_traceback) return kStop;
        return follows_failure(event) ? kAfterFailure : kSignalled;
      case Role::wrapper:
        if (is_before_timeouts(event)) return kHoldout;
        return event.is_exception ? kRelayed : is_pointed_at(event) ? kRelayed + 1 : kCatchAll;
      case Role::symptom:
        return event.is_exception                  ? kRelayed
               : event.rule->category == "network" ? kComplaint
                                                   : kPointer;
      case Role::pointer: return kPointer;
      default: return weigh_own(event, relevance);
    }
  }

 private:
  void note(const Event& event) {
    const auto keep_first = [&](const Event*& first) {
      if (first == nullptr || is_earlier(event, *first)) first = &event;
    };
    const Role role = event.role();
    if (role == Role::likely) {
      keep_first(first_timeout_);
      if (event.rank) timed_out_ranks_.insert(*event.rank);
      if (event.pid) timed_out_pids_.insert(*event.pid);
    }
    if (role == Role::pointer || (role == Role::symptom && event.is_final))
      keep_first(first_pointer_);
    if (role == Role::pointer && event.rank) named_ranks_.insert(*event.rank);
    if (role == Role::stop && event.rule->is_final) is_stopped_ = true;
    if (role == Role::kill && event.rule->category != "out-of-memory") keep_first(first_kill_);
    const bool is_unknown_fatal =
        !event.rule->is_known() && role == Role::error && event.severity == Severity::fatal;
    if ((role == Role::cause && event.rule->category == "host-crash") ||
        (is_unknown_fatal && !event.is_exception))
      keep_first(first_bare_end_);
    constexpr size_t kMostCompared = 256;
    const bool relays = (role == Role::wrapper && event.is_exception) ||
                        (role == Role::pointer && event.rule->category == "application");
    if (relays && relays_.size() < kMostCompared) relays_.push_back(&event);
  }

  // A launcher's notice of a kill comes after its general word of failure, which names nobody.
  bool follows_failure(const Event& event) const {
    const Event* notice = first_pointer_;
    return notice != nullptr && notice->is_final && notice->file == event.file &&
           notice->line < event.line &&
           (event.role() == Role::stop || notice->rank || notice->rule->category == "application");
  }

  int weigh_own(const Event& event, const Relevance& relevance) const {
    if (event.role() == Role::cause && event.rule->is_device_failure()) return kDevice;
    if (event.is_vague && event.role() == Role::error) return kCatchAll;
    // Programs that stop themselves often crash as they do.
    if (event.rule->category == "host-crash" && follows_failure(event) &&
        first_pointer_->rule->category == "application")
      return kAfterFailure;
    if (event.is_final) return kEnd;
    const int64_t distance = relevance.distance;
    const bool is_known = event.role() >= Role::exception;
    // A job that ran until it was stopped has got over its errors, but for those that make it hang.
    const bool may_hang =
        is_known && event.rule->category != "environment" && event.rule->category != "storage";
    int weight = kError - penalty(distance) - (relevance.follows_proof ? 6 : 0);
    if (is_known || event.severity == Severity::fatal) {
      const bool is_near = distance <= (event.is_traceback ? 20 : 3);
      weight = is_near && (is_known || event.is_traceback) ? kEnd : kFatal - penalty(distance);
    } else if (is_last_diagnostic(event)) {
      weight = kEnd;
    } else if (is_before_timeouts(event)) {
      weight = kHoldout;
    } else if (is_pointed_at(event)) {
      weight = kPointedAt;
    } else if (first_kill_ != nullptr && is_just_before(event, *first_kill_)) {
      weight = kBeforeKill;
    }
    if (is_stopped_ && !may_hang && weight != kHoldout) return std::min<int>(weight, kStop - 1);
    return weight + (weight < kError + 1 ? peer_bonus(event) : 0);
  }

  // Without the word "error", a line counts only where something else shows a failure.
  int weigh_wording(const Event& event, const Relevance& relevance) const {
    const bool is_odd_one = event.rank && event.is_unique && scan_.ranks.size() > 2;
    if (is_odd_one && holdouts_.contains(*event.rank) &&
        (*event.rank != 0 || event.severity > Severity::plain))
      return is_stopped_ && first_timeout_ == nullptr
                 ? kHint
                 : kHoldout - (event.severity == Severity::plain ? 1 : 0);
    const bool is_named = is_odd_one && named_ranks_.contains(*event.rank);
    const int64_t distance = is_named ? 0 : relevance.distance;
    const int late = relevance.follows_proof ? 6 : 0;
    switch (event.severity) {
      case Severity::complaint: return kComplaint - penalty(distance) - late + peer_bonus(event);
      case Severity::hint: return kHint - 2 * penalty(distance) - 3 * late + peer_bonus(event);
      case Severity::warning:
        return distance <= 1 && late == 0 ? kWarning - (event.count > 1 ? 8 : 0) : kNone;
      default:
        const bool has_exited = (first_pointer_ != nullptr || aftermath_.has_exited) &&
                                (named_ranks_.size() != 1 || !event.rank || is_named);
        if (!has_exited || distance > 0 || late > 0) return kNone;
        return event.is_info && !is_named ? kPointer - 1 : kLastWords + peer_bonus(event);
    }
  }

  int peer_bonus(const Event& event) const {
    if (!event.rank || scan_.ranks.size() < 2) return 0;
    const bool is_named = named_ranks_.size() == 1 && named_ranks_.contains(*event.rank);
    return (is_named ? 2 : 0) + (event.is_unique && *event.rank != 0 ? 1 : 0);
  }

  // It came first, in a process that did not time out itself.
  bool is_before_timeouts(const Event& event) const {
    if (first_timeout_ == nullptr) return false;
    const bool is_other =
        event.rank && !timed_out_ranks_.empty()
            ? !timed_out_ranks_.contains(*event.rank)
            : event.pid && !timed_out_pids_.empty() && !timed_out_pids_.contains(*event.pid);
    return is_other && (is_earlier(event, *first_timeout_) ||
                        (event.file != first_timeout_->file && !event.time_ns && event.rank));
  }

  static bool is_just_before(const Event& event, const Event& next) {
    constexpr int64_t kNear = 10;
    return event.file == next.file && event.line < next.first_line &&
           next.first_line - event.line <= kNear && next.progress.lines <= event.progress.lines + 1;
  }

  // A program that goes on after an error crashes, or gives up in more general words.
  bool is_last_diagnostic(const Event& event) const {
    constexpr int64_t kAdjacent = 3;
    const Event* end = first_bare_end_;
    return end != nullptr && !event.is_exception && event.rule->category != "environment" &&
           may_be_same_process(event, *end) && is_just_before(event, *end) &&
           end->first_line - event.last_line <= kAdjacent &&
           end->progress.lines == event.progress.lines;
  }

  // A program prints its reason right before it stops itself, and a library right above or below
  // the catch-all that it raises.
  bool is_pointed_at(const Event& event) const {
    return std::ranges::any_of(relays_, [&](const Event* relay) {
      const bool is_just_after = relay->is_exception && event.file == relay->file &&
                                 event.line > relay->line && event.line - relay->line <= 6 &&
                                 event.rule->is_known();
      return may_be_same_process(event, *relay) && (is_just_before(event, *relay) || is_just_after);
    });
  }

  const Scan& scan_;
  const Aftermath& aftermath_;
  const job::RankSet& holdouts_;
  const Event* first_timeout_ = nullptr;
  const Event* first_pointer_ = nullptr;
  const Event* first_kill_ = nullptr;
  const Event* first_bare_end_ = nullptr;  // A crash, or a fatal line that no rule knows.
  std::vector<const Event*> relays_;
  std::set<int64_t> timed_out_ranks_;
  std::set<int64_t> timed_out_pids_;
  std::set<int64_t> named_ranks_;  // By launchers, as having failed.
  bool is_stopped_ = false;
};

void add_candidates(const Scan& scan, const Aftermath& aftermath, Ranking& ranking) {
  constexpr size_t kMost = 3;
  const auto add = [&](size_t index) {
    const auto is_alike = [&](size_t other) {
      return scan.events[other].kind == scan.events[index].kind;
    };
    if (ranking.candidates.size() < kMost && std::ranges::none_of(ranking.candidates, is_alike))
      ranking.candidates.push_back(index);
  };
  add(ranking.order[0]);
  for (const size_t index : ranking.order) {
    if (scan.events[index].role() != Role::pointer && scan.events[index].role() != Role::stop)
      add(index);
  }
  for (size_t index = scan.events.size(); index-- > 0;) {
    if (aftermath.events[index].is_buffered && scan.events[index].severity >= Severity::complaint)
      add(index);
  }
}

}  // namespace

bool is_earlier(const Event& a, const Event& b) {
  const bool have_times = a.time_ns && b.time_ns && a.has_guessed_year == b.has_guessed_year;
  if (have_times && a.time_ns != b.time_ns) return a.time_ns < b.time_ns;
  if (a.file != b.file && a.time_ns.has_value() != b.time_ns.has_value())
    return a.time_ns.has_value();
  return std::pair(a.file, a.line) < std::pair(b.file, b.line);
}

Ranking rank_events(const Scan& scan, const Aftermath& aftermath, const job::RankSet& holdouts) {
  const Weigher weigher(scan, aftermath, holdouts);
  std::vector<int> weights(scan.events.size());
  Ranking ranking;
  std::vector<size_t>& order = ranking.order;
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] = weigher.weigh(i);
    if (weights[i] > kNone) order.push_back(i);
  }
  if (order.empty()) return ranking;
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return weights[i]; });
  const int weight = weights[order[0]];
  auto best = order.begin();
  for (auto other = best; other != order.end() && weights[*other] == weight; ++other) {
    if (is_earlier(scan.events[*other], scan.events[*best])) best = other;
  }
  std::rotate(order.begin(), best, best + 1);
  const Event& cause = scan.events[order[0]];
  const Relevance& relevance = aftermath.events[order[0]];
  const auto rival =
      std::ranges::find_if(order, [&](size_t i) { return scan.events[i].kind != cause.kind; });
  const bool leads = rival == order.end() || weight - weights[*rival] >= 8;
  const bool has_shown_end = aftermath.has_proof || weight >= kFatal;
  ranking.is_sure =
      cause.severity >= Severity::error && relevance.fate == Fate::live && has_shown_end &&
      (weight >= kStop || (weight >= kSignalled && leads && cause.role() != Role::symptom));
  if (!ranking.is_sure) add_candidates(scan, aftermath, ranking);
  return ranking;
}

}  // namespace sonde::logs
