#include "stacks/write/text_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "job/catalogue.h"
#include "stacks/names.h"
#include "stacks/write/exit_text.h"
#include "stacks/write/hang_text.h"
#include "stacks/write/thread_text.h"

namespace sonde::stacks {
namespace {

constexpr size_t kMostCrashesShown = 10;

std::string aftermath_text(const Process& process) {
  switch (process.aftermath) {
    case Aftermath::died_in_handler:
      return fmt::format("The program's own handler ran, and the process then died of {}.",
                         signal_name(process.final_signal));
    case Aftermath::handler_exited:
      return fmt::format("The program's own handler ran and exited with status {}.",
                         process.exit_status.value_or(0));
    case Aftermath::handler_never_returned:
      return "The program's own handler took the signal and did not return: it exited, hung or "
             "jumped away.";
    default: return {};
  }
}

std::string crashed_thread_text(const Process& process, const Thread& thread,
                                const TextOptions& options) {
  std::string text = '\n' + options.style.strong(thread_title({&thread}) + " crashed");
  if (thread.detail.holds_gil != 0) text += " (holds the GIL)";
  if (&thread != process.crashed_thread() && thread.signal) {
    text += printable(fmt::format(" too, with {}. {}", signal_name(thread.signal->number),
                                  explanation_text(process, thread)));
  }
  text += '\n' + stack_text(process, thread, options);
  for (const std::string& part : {source_text(process, thread, options),
                                  options.everything ? registers_text(process, thread) : ""}) {
    if (!part.empty()) text += '\n' + part;
  }
  return text;
}

std::string group_text(const Analysis& analysis, const Group& group, const TextOptions& options) {
  const Process& process = analysis.processes[group.members[0]];
  const Thread* crashed = process.crashed_thread();
  std::string text = process.signal
                         ? options.style.alarm(signal_text(process.signal->number)) + " in "
                     : process.device_fault ? "A kernel's fault in the GPU's core dump "
                                            : "A crash in ";
  text += printable(describe(process)) + '\n';
  std::vector<const Process*> others;
  for (const size_t member : std::span(group.members).subspan(1))
    others.push_back(&analysis.processes[member]);
  const bool is_unplaced = process.signal && crashed == nullptr && !process.threads.empty();
  for (const std::string& line :
       {crashed != nullptr ? explanation_text(process, *crashed) : "", aftermath_text(process),
        std::string(is_unplaced ? "The dump does not say which thread crashed." : ""),
        others.empty() ? "" : alike_text(others)}) {
    if (!line.empty()) text += "  " + printable(line) + '\n';
  }
  for (const Thread& thread : process.threads) {
    if (thread.crashed) text += crashed_thread_text(process, thread, options);
  }
  return text + other_threads_text(process, options);
}

// Modules with the same problem share its explanation.
std::string problems_text(const Analysis& analysis, const TextOptions& options) {
  const Style& style = options.style;
  const bool has_ranks = !analysis.members.empty() && analysis.members[0].rank;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> problems;
  for (const Process& process : analysis.processes) {
    for (const Module& module : process.modules) {
      // In a hang it is hardly news that MPI and its like are stripped.
      const bool is_news =
          process.has_crashed() || !module.is_usable || module.build_id.empty() ||
          (module.path == process.program && !process.python && (process.rank || !has_ranks));
      if (!module.problem || !(is_news || options.everything)) continue;
      std::vector<std::string>& paths = problems[{module.problem->reason, module.problem->remedy}];
      if (std::ranges::find(paths, module.path) == paths.end()) paths.push_back(module.path);
    }
  }
  std::string text =
      problems.empty() ? "" : '\n' + style.strong("Modules not fully resolved") + '\n';
  for (const auto& [problem, paths] : problems) {
    for (const std::string& path : paths) text += "  " + style.place(path) + '\n';
    text +=
        fmt::format("    Why: {}.\n    Remedy: {}.\n", printable(problem.first), problem.second);
  }
  return text;
}

std::string nothing_text(const Analysis& analysis) {
  std::string text = "No crash was recorded.\n";
  for (const Process& supervisor : analysis.supervisors) {
    const int status = supervisor.supervision->job.wait_status;
    if (status == 0 && analysis.supervisors.size() > 1) continue;
    text += fmt::format("{} {}.\n",
                        supervisor.rank ? fmt::format("Rank {}", *supervisor.rank) : "The job",
                        status < 0 ? "is still running, or was killed together with sonde"
                                   : job::render(status_message(status)));
  }
  return text;
}

}  // namespace

std::string text_report(const Analysis& analysis, const Suspects& suspects,
                        const TextOptions& options) {
  const std::string exits = exits_text(analysis, options);
  if (analysis.groups.empty() && exits.empty() && analysis.members.empty() &&
      !suspects.has_other_evidence) {
    return nothing_text(analysis);
  }
  std::string text;
  for (size_t i = 0; i < analysis.groups.size(); ++i) {
    if (i > 0) text += '\n';
    if (i == kMostCrashesShown && !options.everything) {
      text += options.style.left_out(analysis.groups.size() - i, "at other places") + '\n';
      break;
    }
    text += group_text(analysis, analysis.groups[i], options);
  }
  const auto add = [&](const std::string& part) {
    if (!part.empty()) text += (text.empty() ? "" : "\n") + part;
  };
  add(exits);
  if (!analysis.members.empty() || suspects.has_other_evidence)
    add(overview_text(analysis, suspects, options));
  if (!analysis.members.empty() && (analysis.groups.empty() || options.everything)) {
    add(live_stacks_text(analysis, suspects, options));
  }
  return text + problems_text(analysis, options);
}

}  // namespace sonde::stacks
