#include "stacks/analyze/exit_groups.h"

#include <fmt/core.h>

#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/exits.h"

namespace sonde::stacks {

std::vector<ExitGroup> group_exits(const Analysis& analysis) {
  std::vector<const Process*> exits;
  for (const auto* list : {&analysis.exits, &analysis.failed_threads}) {
    for (const Process& exit : *list) exits.push_back(&exit);
  }
  std::ranges::stable_sort(exits, {}, &Process::time_ns);
  std::vector<ExitGroup> groups;
  std::map<std::string, size_t> numbers;
  for (const Process* exit : exits) {
    Finding finding = exit_finding(*exit, *exit);
    const bool says_nothing = (finding.kind == Kind::exited && !finding.site.is_known()) ||
                              exit->exit_status == 0 ||
                              (finding.argument<int64_t>("relays") != nullptr && !groups.empty());
    if (says_nothing && exit->failure->reason != record::Reason::thread_failed) continue;
    // Messages differ in ports and numbers.
    const Exception* exception = telling_exception(*exit);
    finding.signature = exception != nullptr ? fmt::format("{} {}:{}", exception->type,
                                                           finding.site.file, finding.site.line)
                                             : "";
    const auto [entry, is_new] = numbers.try_emplace(likeness(finding), groups.size());
    if (is_new) groups.push_back({std::move(finding)});
    groups[entry->second].exits.push_back(exit);
  }
  return groups;
}

}  // namespace sonde::stacks
