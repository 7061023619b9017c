#include "stacks/write/exit_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "job/catalogue.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/exit_groups.h"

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
  const std::vector<ExitGroup> groups = group_exits(analysis);
  std::string text;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i > 0) text += '\n';
    if (i == kMostExitsShown && !options.everything)
      return text + options.style.left_out(groups.size() - i, "at other places") + '\n';
    text += exit_text(*groups[i].exits[0], groups[i].finding, groups[i].exits, options);
  }
  return text;
}

}  // namespace sonde::stacks
