#include "stacks/write/thread_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "stacks/analyze/activity.h"

namespace sonde::stacks {
namespace {

std::string state_text(const Thread& thread) {
  constexpr std::pair<char, const char*> kStates[] = {{'R', "running"},
                                                      {'S', "sleeping"},
                                                      {'D', "in uninterruptible sleep"},
                                                      {'T', "stopped"},
                                                      {'t', "stopped by a debugger"},
                                                      {'Z', "exited"}};
  for (const auto& [letter, name] : kStates) {
    if (letter != thread.state) continue;
    return thread.wait_channel.empty() ? name : fmt::format("{} in {}", name, thread.wait_channel);
  }
  return {};
}

// What is known of a thread besides its stack, as " (stuck, holds the GIL)".
std::string remarks_text(const Process& process, const Thread& thread) {
  const bool is_plain = !thread.frames.empty() && (thread.state == 'R' || thread.state == 'S');
  std::string text;
  for (const std::string& remark :
       {std::string(activity_name(activity_of(process, thread))),
        is_plain ? "" : state_text(thread),
        std::string(thread.detail.holds_gil != 0 ? "holds the GIL" : "")}) {
    if (!remark.empty()) text += (text.empty() ? " (" : ", ") + remark;
  }
  return text.empty() ? text : printable(text) + ')';
}

}  // namespace

std::string thread_title(const std::vector<const Thread*>& threads) {
  std::vector<int64_t> tids;
  for (const Thread* thread : threads) {
    if (thread->tid) tids.push_back(*thread->tid);
  }
  std::string title = threads.size() == 1 ? "Thread" : fmt::format("{} threads", threads.size());
  if (!tids.empty()) title += (threads.size() == 1 ? " " : ": ") + number_set(tids);
  const std::string& name = threads[0]->name;
  if (!name.empty() &&
      std::ranges::all_of(threads, [&](const Thread* t) { return t->name == name; })) {
    title += " \"" + name + '"';
  }
  return title;
}

std::string other_threads_text(const Process& process, const TextOptions& options) {
  std::vector<std::pair<std::string, std::vector<const Thread*>>> stacks;
  std::map<std::string, size_t> numbers;
  for (const Thread& thread : process.threads) {
    if (thread.crashed) continue;
    std::string stack = remarks_text(process, thread) + '\n';
    if (process.has_stacks()) stack += stack_text(process, thread, options);
    const auto [entry, is_new] = numbers.insert({stack, stacks.size()});
    if (is_new || options.everything) {
      stacks.emplace_back(std::move(stack), std::vector{&thread});
    } else {
      stacks[entry->second].second.push_back(&thread);
    }
  }
  std::string text;
  for (const auto& [stack, threads] : stacks) {
    text += '\n' + options.style.strong(thread_title(threads)) + stack;
  }
  return text;
}

}  // namespace sonde::stacks
