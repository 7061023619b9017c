#include "stacks/write/hang_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "stacks/write/thread_text.h"
#include "stacks/write/tree_text.h"

namespace sonde::stacks {
namespace {

constexpr size_t kMostShown = 10;

std::string more_text(size_t count, const TextOptions& options) {
  return "  " + options.style.left_out(count) + '\n';
}

// Ranks that are suspected for the same reason share a line.
std::string suspects_text(const Analysis& analysis, const TextOptions& options) {
  std::vector<std::vector<Suspect>> lines;
  std::map<std::string_view, size_t> numbers;
  for (const Suspect& suspect : analysis.suspects) {
    const auto [entry, is_new] = numbers.try_emplace(suspect.why, lines.size());
    if (is_new || !suspect.rank) {
      lines.push_back({suspect});
    } else {
      lines[entry->second].push_back(suspect);
    }
  }
  std::string text =
      options.style.strong(lines.size() == 1 ? "Suspect" : "Suspects, the likeliest first") + '\n';
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == kMostShown && !options.everything) return text + more_text(lines.size() - i, options);
    const std::string who =
        lines[i].size() == 1 ? describe(analysis, lines[i][0]) : "each of " + ranks_text(lines[i]);
    text += fmt::format("  {} {}.\n", options.style.alarm(who), printable(lines[i][0].why));
  }
  return text;
}

std::string groups_text(const Analysis& analysis, const TextOptions& options) {
  if (analysis.members.size() < 2 || analysis.places.empty()) return {};
  std::string text = '\n' + options.style.strong("Where they are") + '\n';
  for (size_t i = 0; i < analysis.places.size(); ++i) {
    if (i == kMostShown && !options.everything)
      return text + more_text(analysis.places.size() - i, options);
    const Place& place = analysis.places[i];
    const std::string_view activity = activity_name(place.activity);
    text += fmt::format("  {}: {}{}in {}\n", printable(members_text(analysis, place.members)),
                        activity, activity.empty() ? "" : " ",
                        options.style.place(analysis.members[place.members[0]].place));
  }
  return text;
}

std::string no_suspect_text(const Analysis& analysis) {
  if (analysis.places.size() != 1) return "There is no suspect.\n";
  const Member& member = analysis.members[analysis.places[0].members[0]];
  const bool may_be_queued = member.wait.kind == Wait::device && analysis.flights.empty();
  return fmt::format("There is no suspect: all {} agree.{}\n", member.rank ? "ranks" : "processes",
                     may_be_queued
                         ? " Collectives on a device are queued, so the culprit looks like "
                           "the rest; PyTorch's flight-recorder dumps can tell them apart."
                         : "");
}

std::string process_text(const Process& process, const TextOptions& options) {
  return fmt::format("Stacks of {}{}\n{}", printable(describe(process)),
                     process.was_terminated ? " at SIGTERM" : "",
                     other_threads_text(process, options));
}

}  // namespace

std::string verdict_text(const Analysis& analysis, const TextOptions& options) {
  std::string text;
  if (!analysis.suspects.empty()) {
    text = suspects_text(analysis, options);
  } else if (analysis.members.size() > 1 || !analysis.flights.empty()) {
    text = no_suspect_text(analysis);
  }
  for (const std::string& note : analysis.notes) text += printable(note) + '\n';
  return text + groups_text(analysis, options);
}

std::string live_stacks_text(const Analysis& analysis, const TextOptions& options) {
  std::vector<size_t> seen;
  for (const Member& member : analysis.members) {
    for (const size_t index : member.processes) {
      if (!analysis.processes[index].threads.empty()) seen.push_back(index);
    }
  }
  if (seen.size() == 1) return process_text(analysis.processes[seen[0]], options);
  std::vector<std::string> parts;
  const size_t suspect =
      analysis.suspects.empty() ? SIZE_MAX : analysis.suspects[0].process.value_or(SIZE_MAX);
  size_t stackless = 0;
  for (const size_t index : seen) {
    const Process& process = analysis.processes[index];
    if (index == suspect ||
        (!process.has_stacks() && (options.everything || ++stackless <= kMostShown))) {
      parts.push_back(process_text(process, options));
    }
  }
  for (const auto& [root, title] : {std::pair(kLeadRoot, "Main"), {kOtherRoot, "Other"}}) {
    if (analysis.tree[root].threads == 0) continue;
    parts.push_back(
        options.style.strong(fmt::format("{} threads, merged, outermost frame first", title)) +
        '\n' + tree_text(analysis, root, options));
  }
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : "\n") + part;
  return text;
}

}  // namespace sonde::stacks
