#include "stacks/write/exit_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "job/catalogue.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/exits.h"

namespace sonde::stacks {
namespace {

std::string tracebacks_text(const Process& exit, const TextOptions& options) {
  std::string text;
  for (const Exception& exception : exit.failure->exceptions) {
    if (exception.traceback.frames.empty()) continue;
    const char* lead = exception.link == Exception::uncaught ? ""
                       : exception.link == Exception::cause  ? "Caused by "
                                                             : "While handling ";
    text += '\n' + options.style.strong(lead + exception_text(exception)) + '\n' +
            stack_text(exit, exception.traceback, options);
  }
  return text;
}

std::string exit_text(const Process& exit, const Finding& finding,
                      const std::vector<const Process*>& alike, const TextOptions& options) {
  std::string text = fmt::format(
      "{} in {}\n  {}.\n",
      options.style.alarm(finding.kind == Kind::raised ? "An exception" : "A failing exit"),
      printable(describe(exit)), printable("It " + job::render(predicate_message(finding))));
  if (alike.size() > 1) text += "  " + printable(alike_text(std::span(alike).subspan(1))) + '\n';
  if (exit.has_stacks() && exit.failure->reason != record::Reason::uncaught_exception &&
      exit.failure->reason != record::Reason::thread_failed)
    text += '\n' + stack_text(exit, exit.threads[0], options);
  text += tracebacks_text(exit, options);
  const std::string source = source_text(exit, telling_thread(exit), options);
  return source.empty() ? text : text + '\n' + source;
}

}  // namespace

std::string exits_text(const Analysis& analysis, const TextOptions& options) {
  constexpr size_t kMostExitsShown = 10;
  std::vector<const Process*> exits;
  for (const auto* list : {&analysis.exits, &analysis.failed_threads}) {
    for (const Process& exit : *list) exits.push_back(&exit);
  }
  std::ranges::stable_sort(exits, {}, &Process::time_ns);
  std::vector<std::pair<Finding, std::vector<const Process*>>> groups;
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
    if (is_new) groups.emplace_back(std::move(finding), std::vector<const Process*>());
    groups[entry->second].second.push_back(exit);
  }
  std::string text;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i > 0) text += '\n';
    if (i == kMostExitsShown && !options.everything)
      return text + options.style.left_out(groups.size() - i, "at other places") + '\n';
    text += exit_text(*groups[i].second[0], groups[i].first, groups[i].second, options);
  }
  return text;
}

}  // namespace sonde::stacks
