#include "stacks/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stacks/names.h"

namespace sonde::stacks {
namespace {

// Deep enough to get past abort() and its callers, and to ignore how deep a recursion went.
constexpr size_t kSignatureDepth = 12;

std::string crash_signature(const Process& process) {
  std::string signature = std::to_string(process.signal ? process.signal->number : 0);
  const Thread* thread = process.crashed_thread();
  if (thread == nullptr && !process.threads.empty()) thread = &process.threads.front();
  for (size_t i = 0; thread != nullptr && i < std::min(thread->frames.size(), kSignatureDepth);
       ++i) {
    signature += '\n' + frame_key(process, thread->frames[i]);
  }
  return signature;
}

std::string why_crashed(const Process& process, bool is_first) {
  std::string why = is_first ? "crashed first" : "crashed";
  if (process.signal) why += " with " + signal_name(process.signal->number);
  const Thread* thread = process.crashed_thread();
  if (thread != nullptr && !thread->frames.empty() &&
      !thread->frames[0].levels->front().function.empty()) {
    why += " in " + thread->frames[0].levels->front().function;
  }
  return why;
}

}  // namespace

std::string frame_key(const Process& process, const Frame& frame) {
  const Level& level = frame.levels->front();
  if (!level.function.empty())
    return fmt::format("{} {}:{}", level.function, base_name(level.file), level.line);
  if (frame.module < 0) return "?";
  const Module& module = process.modules[frame.module];
  return fmt::format("{}+{:#x}", base_name(module.path), frame.pc - module.start);
}

std::string describe(const Process& process) {
  std::string details(base_name(process.program));
  if (process.pid) details += fmt::format("{}pid {}", details.empty() ? "" : ", ", *process.pid);
  if (details.empty()) details = process.source;
  if (!process.host.empty()) details += " on " + process.host;
  if (!process.rank) return details;
  return fmt::format("{}rank {} ({})", process.inherits_rank ? "a child of " : "", *process.rank,
                     details);
}

Analysis analyze(std::vector<Process> processes) {
  Analysis analysis;
  for (Process& process : processes) {
    (process.job ? analysis.launchers : analysis.processes).push_back(std::move(process));
  }
  std::ranges::stable_sort(analysis.processes, {}, [](const Process& process) {
    const bool crashed = process.signal || process.crashed_thread() != nullptr;
    return std::tuple(!crashed, crashed ? process.time_ns.value_or(INT64_MAX) : 0, process.rank);
  });
  std::map<std::string, size_t> numbers;
  for (size_t i = 0; i < analysis.processes.size(); ++i) {
    const Process& process = analysis.processes[i];
    if (!process.signal && process.threads.empty()) continue;
    const auto [entry, is_new] = numbers.try_emplace(crash_signature(process), numbers.size());
    if (is_new) analysis.groups.emplace_back();
    analysis.groups[entry->second].members.push_back(i);
    const bool is_first = i == 0 && process.time_ns && analysis.processes.size() > 1;
    if (is_new && process.signal) analysis.suspects.push_back({i, why_crashed(process, is_first)});
  }
  return analysis;
}

}  // namespace sonde::stacks
