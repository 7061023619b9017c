#include "stacks/write/hang_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "stacks/analyze/site.h"
#include "stacks/write/thread_text.h"
#include "stacks/write/tree_text.h"

namespace sonde::stacks {
namespace {

constexpr size_t kMostShown = 10;

std::string more_text(size_t count, const TextOptions& options) {
  return "  " + options.style.left_out(count) + '\n';
}

std::string suspect_name(const job::Subject& subject) {
  Process process{.host = subject.host,
                  .pid = subject.pid,
                  .inherits_rank = subject.is_helper,
                  .program = subject.program};
  if (!subject.ranks.empty()) process.rank = subject.ranks.first();
  return process.rank && !process.pid ? fmt::format("rank {}", *process.rank) : describe(process);
}

// Ranks that are suspected for the same reason share a line.
std::string suspects_text(const std::vector<Suspect>& suspects, const TextOptions& options) {
  std::vector<std::pair<const Suspect*, job::RankSet>> lines;
  std::map<std::string_view, size_t> numbers;
  for (const Suspect& suspect : suspects) {
    const auto [entry, is_new] = numbers.try_emplace(suspect.why, lines.size());
    if (is_new || suspect.subject.ranks.empty()) {
      lines.emplace_back(&suspect, suspect.subject.ranks);
    } else {
      lines[entry->second].second.add(suspect.subject.ranks);
    }
  }
  std::string text =
      options.style.strong(lines.size() == 1 ? "Suspect" : "Suspects, the likeliest first") + '\n';
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == kMostShown && !options.everything) return text + more_text(lines.size() - i, options);
    const auto& [first, ranks] = lines[i];
    const std::string who =
        ranks.size() > 1 ? "each of ranks " + ranks.text() : suspect_name(first->subject);
    text += fmt::format("  {} {}.\n", options.style.alarm(who), printable(first->why));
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
                        options.style.place(place_text(analysis.members[place.members[0]].site)));
  }
  return text;
}

std::string no_suspect_text(const Analysis& analysis) {
  if (analysis.places.size() != 1) return "There is no suspect.\n";
  const Member& member = analysis.members[analysis.places[0].members[0]];
  return fmt::format("There is no suspect: all {} agree.\n", member.rank ? "ranks" : "processes");
}

std::string process_text(const Process& process, const TextOptions& options) {
  return fmt::format("Stacks of {}{}\n{}", printable(describe(process)),
                     process.was_terminated ? " at SIGTERM" : "",
                     other_threads_text(process, options));
}

}  // namespace

std::string overview_text(const Analysis& analysis, const Suspects& suspects,
                          const TextOptions& options) {
  std::string text;
  if (!suspects.list.empty()) {
    text = suspects_text(suspects.list, options);
  } else if (analysis.members.size() > 1 || suspects.has_other_evidence) {
    text = no_suspect_text(analysis);
  }
  for (const std::string& note : suspects.notes) text += printable(note) + '\n';
  return text + groups_text(analysis, options);
}

std::string live_stacks_text(const Analysis& analysis, const Suspects& suspects,
                             const TextOptions& options) {
  std::vector<size_t> seen;
  for (const Member& member : analysis.members) {
    for (const size_t index : member.processes) {
      if (!analysis.processes[index].threads.empty()) seen.push_back(index);
    }
  }
  if (seen.size() == 1) return process_text(analysis.processes[seen[0]], options);
  std::vector<std::string> parts;
  size_t stackless = 0;
  for (const size_t index : seen) {
    const Process& process = analysis.processes[index];
    if ((!suspects.list.empty() && suspects.list[0].is(process)) ||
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
