#include "profile/write/text_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "profile/analyze/attribution.h"
#include "profile/analyze/comparison.h"
#include "profile/analyze/memory.h"

namespace sonde::profile {
namespace {

constexpr std::string_view kClockNames[] = {"best", "task-clock", "monotonic", "cpu-timer",
                                            "snapshots"};

std::string short_name(const std::string& name) { return printable(shortened(name, 140)); }

// "compute 61%, communication 30%", the largest first.
std::string shares_text(const Seconds& seconds, bool is_sentence) {
  std::multimap<double, size_t, std::greater<>> shares;
  for (size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] >= (is_sentence ? 0.005 : 0.1) * sum_of(seconds))
      shares.emplace(100 * seconds[i] / sum_of(seconds), i);
  }
  std::string text;
  for (const auto& [share, i] : shares) {
    text.append(text.empty() ? "" : ", ").append(name_of(static_cast<Activity>(i)));
    if (is_sentence || shares.size() > 1) text += fmt::format(" {:.0f}%", share);
  }
  if (is_sentence && !text.empty()) text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

class Report {
 public:
  Report(const Profile& profile, const Summary& summary, const TextOptions& options)
      : profile_(profile),
        summary_(summary),
        options_(options),
        has_ranks_(profile.members.size() > 1) {}

  std::string write() {
    if (profile_.memory) return write_memory();
    add_heading();
    if (profile_.totals.samples == 0) return text_;
    add_wall_time();
    add_functions();
    if (has_ranks_) add_imbalance();
    if (options_.functions_only) return text_;
    add_users_lines();
    add_tree();
    add_lines();
    return text_;
  }

 private:
  int64_t rank(size_t member) const { return profile_.members[member].rank.value_or(0); }

  std::string write_memory() {
    add_memory_heading();
    if (profile_.totals.samples == 0) return text_;
    add_holdings();
    if (options_.functions_only) return text_;
    if (has_ranks_) add_ranks();
    add_functions();
    add_tree();
    return text_;
  }

  size_t amount_width() const { return profile_.memory ? 10 : 8; }

  std::string amount(double value) const {
    return fmt::format("{:>{}}", profile_.memory ? size_text(value) : fmt::format("{:.3f}", value),
                       amount_width());
  }

  std::string heads(std::string_view what) const {
    const std::string unit =
        profile_.memory ? (has_ranks_ ? "avg" : "size") : (has_ranks_ ? "avg s" : "s");
    return fmt::format("{:>7} {:>{}}", what, unit, amount_width()) +
           (has_ranks_ ? fmt::format(" {0:>{3}} {2:<6} {1:>{3}} {2:<6}", "max", "min", "rank",
                                     amount_width())
                       : "");
  }

  std::string cells(const Spread& spread) const {
    std::string text = fmt::format("{:6.1f}% {}", 100 * spread.average / summary_.whole.average,
                                   amount(spread.average));
    if (!has_ranks_) return text;
    return text + fmt::format(" {} {:<6} {} {:<6}", amount(spread.highest),
                              rank(spread.highest_member), amount(spread.lowest),
                              rank(spread.lowest_member));
  }

  std::string place_text(const Place& place) const {
    if (place.function.empty()) return "[none of your code]";
    if (place.line == 0) return short_name(place.function);
    return options_.style.place(fmt::format("{}:{}", base_name(place.file), place.line)) + " in " +
           short_name(place.function);
  }

  void add_title(std::string_view title, const std::string& columns) {
    text_ += fmt::format("\n{}\n{}\n", options_.style.strong(title), options_.style.faint(columns));
  }

  std::string name(uint32_t function) const {
    return short_name(profile_.functions[function].name);
  }

  void add_heading() {
    const Totals& totals = profile_.totals;
    text_ += fmt::format("{}: {:.3f} s of {} time{}, in {}\n",
                         options_.style.strong(base_name(profile_.program)), totals.seconds,
                         profile_.wall ? "wall-clock" : "CPU",
                         has_ranks_ ? " on " + counted(profile_.members.size(), "rank") : "",
                         counted(totals.samples, "sample"));
    if (totals.samples == 0) return;
    text_ += fmt::format(
        "Clock: {} at {:.0f} Hz, {:.0f} Hz achieved. Complete stacks: {:.2f}%. Lost: {}.\n",
        clock_names(profile_), 1e9 / static_cast<double>(profile_.period_ns),
        profile_.achieved_rate(),
        100.0 * static_cast<double>(totals.complete) / static_cast<double>(totals.samples),
        totals.lost);
  }

  void add_memory_heading() {
    const Memory& memory = *profile_.memory;
    const std::string_view moment = memory.moment == Moment::peak ? "peak" : "end";
    const std::string processes =
        memory.processes == profile_.members.size() && has_ranks_
            ? counted(memory.processes, "rank")
            : counted(memory.processes, "process") +
                  (has_ranks_ ? " of " + counted(profile_.members.size(), "rank") : "");
    text_ += fmt::format(
        "{}: {} held {}\n", options_.style.strong(printable(base_name(profile_.program))),
        size_text(profile_.totals.seconds),
        memory.processes > 1 ? fmt::format("by {}, each at its own {}", processes, moment)
                             : fmt::format("at the {}", moment));
    text_ +=
        fmt::format("Sampling error: {}. Resident{}, with code and stacks: {}.\n",
                    memory.variance > 0 ? "about " + size_text(std::sqrt(memory.variance)) : "none",
                    memory.moment == Moment::peak ? " at most" : "",
                    size_text(static_cast<double>(memory.resident)));
  }

  void add_holdings() {
    const std::vector<Holding> found = holdings(profile_);
    add_title("Your lines, with the libraries that they call", heads("held"));
    for (const Holding& holding : std::span(found).first(std::min(options_.rows, found.size())))
      text_ += fmt::format("{}  {}\n", cells(holding.bytes), place_text(holding.place));
  }

  void add_ranks() {
    const std::vector<RankHolding> found = holdings_by_rank(profile_);
    add_title("Ranks, and the line that holds most in each",
              fmt::format("{:>7} {:>10} {:>10}", "rank", "held", "by line"));
    for (const RankHolding& own : std::span(found).first(std::min(options_.rows, found.size())))
      text_ += fmt::format("{:7} {} {}  {}\n", rank(own.member), amount(own.bytes),
                           amount(own.largest_bytes), place_text(own.largest));
  }

  void add_wall_time() {
    if (profile_.totals.idle_seconds > 0)
      text_ += fmt::format("Idle helpers waited for {:.3f} s more, which --all includes.\n",
                           profile_.totals.idle_seconds);
    const Seconds seconds = wall_time(profile_);
    if (sum_of(seconds) > 0)
      text_ += fmt::format("Wall time of the main thread{}: {:.3f} s. {}.\n", has_ranks_ ? "s" : "",
                           sum_of(seconds), shares_text(seconds, true));
  }

  void add_users_lines() {
    const std::vector<std::pair<Place, Seconds>> places = dearest_places(profile_);
    if (places.empty()) return;
    add_title("Your lines, with the libraries that they call",
              fmt::format("{:>8}", has_ranks_ ? "avg s" : "s"));
    for (const auto& [place, seconds] :
         std::span(places).first(std::min(options_.rows, places.size()))) {
      text_ += fmt::format("{:8.3f}  {}  {}\n", sum_of(seconds), place_text(place),
                           options_.style.faint('(' + shares_text(seconds, false) + ')'));
    }
  }

  void add_functions() {
    add_title("Top functions", heads("self") + heads("total"));
    for (const uint32_t i :
         std::span(summary_.ranking).first(std::min(options_.rows, summary_.ranking.size()))) {
      if (summary_.functions[i].self.samples == 0) break;
      text_ += fmt::format("{}{}  {}\n", cells(summary_.functions[i].self),
                           cells(summary_.functions[i].total), name(i));
    }
  }

  void add_imbalance() {
    const std::vector<uint32_t> found = find_imbalance(profile_, summary_);
    if (found.empty()) {
      text_ +=
          "\nNo function's CPU time is out of balance between the ranks; sonde report also weighs "
          "their waits.\n";
      return;
    }
    add_title("Imbalance, outside MPI", fmt::format("{:>12}{}", "max - avg s", heads("self")));
    for (const uint32_t i : std::span(found).first(std::min(options_.rows, found.size()))) {
      const Spread& work = summary_.work[i];
      text_ += fmt::format("{:12.3f}{}  {}\n", work.highest - work.average, cells(work), name(i));
    }
  }

  void add_tree() {
    constexpr size_t kDeepestIndent = 40;
    add_title("Call tree", heads("total") + heads("self"));
    const auto is_shown = [&](uint32_t call) {
      return summary_.calls[call].total.highest >= options_.smallest_share * summary_.whole.average;
    };
    for (std::vector<std::pair<uint32_t, size_t>> pending = {{0, 0}}; !pending.empty();) {
      const auto [number, depth] = pending.back();
      pending.pop_back();
      const Call& call = summary_.calls[number];
      if (number != 0) {
        text_ += fmt::format("{}{}  {:{}}{}\n", cells(call.total), cells(call.self), "",
                             std::min(depth, kDeepestIndent), name(call.function));
      }
      for (auto child = call.children.rbegin(); child != call.children.rend(); ++child) {
        if (is_shown(*child)) pending.emplace_back(*child, number == 0 ? 0 : depth + 1);
      }
    }
  }

  void add_lines() {
    if (summary_.lines.empty()) return;
    add_title("Hottest lines", heads("self"));
    for (const auto& [line, self] :
         std::span(summary_.lines).first(std::min(options_.rows, summary_.lines.size()))) {
      text_ += fmt::format("{}  {} in {}\n", cells(self),
                           options_.style.place(fmt::format("{}:{}", line->file, line->number)),
                           name(line->function));
    }
  }

  const Profile& profile_;
  const Summary& summary_;
  const TextOptions& options_;
  bool has_ranks_;
  std::string text_;
};

double seconds_each(const Profile& profile) {
  return profile.totals.seconds / static_cast<double>(std::max<size_t>(profile.members.size(), 1));
}

}  // namespace

std::string text_report(const Profile& profile, const Summary& summary,
                        const TextOptions& options) {
  return Report(profile, summary, options).write();
}

std::string clock_names(const Profile& profile) {
  std::string names;
  for (const record::Clock clock : profile.clocks) {
    const auto number = static_cast<size_t>(clock);
    names.append(names.empty() ? "" : ", ")
        .append(number < std::size(kClockNames) ? kClockNames[number] : "unknown");
  }
  return names;
}

std::optional<record::Clock> parse_clock(std::string_view name) {
  const auto* found = std::ranges::find(kClockNames, name);
  if (found == std::end(kClockNames) || *found == "snapshots") return std::nullopt;
  return static_cast<record::Clock>(found - kClockNames);
}

std::string diff_text(const Profile& before, const Profile& after, const TextOptions& options) {
  std::string text = fmt::format(
      "{:.3f} s before and {:.3f} s after{}\n\n{}\n", seconds_each(before), seconds_each(after),
      after.members.size() > 1 ? ", for each rank" : "",
      options.style.faint(fmt::format("{:>11} {:>9} {:>9} {:>12} {:>9} {:>9}", "self change",
                                      "before", "after", "total change", "before", "after")));
  const std::vector<Change> changes = compare(before, after);
  for (const Change& change : std::span(changes).first(std::min(options.rows, changes.size()))) {
    if (change.self_after == change.self_before) break;
    text += fmt::format("{:+11.3f} {:9.3f} {:9.3f} {:+12.3f} {:9.3f} {:9.3f}  {}{}\n",
                        change.self_after - change.self_before, change.self_before,
                        change.self_after, change.total_after - change.total_before,
                        change.total_before, change.total_after, short_name(change.name),
                        change.is_noise ? options.style.faint(" (within the noise)") : "");
  }
  return text;
}

}  // namespace sonde::profile
