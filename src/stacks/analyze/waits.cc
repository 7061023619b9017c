#include "stacks/analyze/waits.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

// Fortran's bindings add to the name, as in mpi_allreduce_f08_.
std::string plain_operation(std::string_view name) {
  std::string plain = lower_case(name);
  while (plain.ends_with('_')) plain.pop_back();
  for (const std::string_view suffix : {"_f08ts", "_f08", "_f"}) {
    if (plain.ends_with(suffix)) plain.resize(plain.size() - suffix.size());
  }
  return plain;
}

Wait operation_wait(std::string call, std::string name) {
  constexpr std::pair<WaitKind, job::Words> kLists[] = {
      {WaitKind::collective, job::kBarriers},
      {WaitKind::collective, job::kRootedCollectives},
      {WaitKind::collective, job::kOtherCollectives},
      {WaitKind::message, job::kSends},
      {WaitKind::message, job::kReceives},
      {WaitKind::message, job::kPolls},
      {WaitKind::message, job::kOtherMessages},
      {WaitKind::abort, "abort"}};
  std::erase(name, '_');
  if (name == "broadcast") name = "bcast";
  for (const auto& [kind, words] : kLists) {
    const std::string_view word = words.find([&](std::string_view w) { return w == name; });
    if (!word.empty()) return {kind, std::move(call), word};
  }
  return {};
}

Wait prefixed_wait(const job::Runtime& runtime, std::string_view name) {
  const std::string_view prefix = job::prefix_ignoring_case(runtime.prefixes, name);
  if (prefix.empty() || prefix.size() == name.size()) return {};
  const std::string operation = plain_operation(name.substr(prefix.size()));
  if (runtime.shown_prefix.empty() || operation.empty())
    return operation_wait(std::string(name), operation);
  std::string call = std::string(runtime.shown_prefix) + operation;
  call[runtime.shown_prefix.size()] = static_cast<char>(std::toupper(operation[0]));
  return operation_wait(std::move(call), operation);
}

Wait named_wait(const job::NamedWait& known, std::string_view name) {
  return {known.kind, std::string(known.shown.empty() ? name : known.shown),
          known.shown.empty() ? "device" : known.shown, known.worker_function};
}

Wait classify_python(const Level& level) {
  for (const job::Runtime& runtime : job::kRuntimes) {
    if (!runtime.python_file.empty() && level.file.ends_with(runtime.python_file))
      return operation_wait(level.function, level.function);
    for (const job::NamedWait& known : runtime.waits) {
      if (!known.file.empty() && level.file.ends_with(known.file) &&
          known.functions.has(level.function))
        return named_wait(known, level.function);
    }
  }
  return {};
}

Wait classify_native(std::string_view function) {
  const std::string_view name = function.substr(0, function.find_first_of("(<"));
  for (const job::Runtime& runtime : job::kRuntimes) {
    if (Wait wait = prefixed_wait(runtime, name)) return wait;
    for (const job::NamedWait& known : runtime.waits) {
      if (known.file.empty() && !known.functions.prefix_of(name).empty())
        return named_wait(known, name);
    }
  }
  return {};
}

// Thousands of ranks stand in the same few functions.
Wait classify(const Level& level) {
  constexpr size_t kMostCached = 1 << 16;
  thread_local std::unordered_map<std::string, Wait> cache;
  if (level.language == "python") return classify_python(level);
  if (cache.size() > kMostCached) cache.clear();
  const auto [entry, is_new] = cache.try_emplace(level.function);
  if (is_new) entry->second = classify_native(level.function);
  return entry->second;
}

// A stripped runtime's entry point may end in a jump, which leaves no frame with its name.
Wait unnamed_wait(const Process& process, const Thread& thread) {
  const size_t user = first_frame_of(process, thread, job::Owner::user);
  if (user == 0 || user == thread.frames.size()) return {};
  const Frame& callee = thread.frames[user - 1];
  if (callee.module < 0 || !callee.levels->back().function.empty()) return {};
  const job::Runtime* runtime =
      job::runtime_of_library(base_name(process.modules[callee.module].path));
  if (runtime == nullptr) return {};
  return {runtime->unnamed, std::string(runtime->name), runtime->name, {}, user - 1};
}

}  // namespace

Wait find_wait(const Process& process, const Thread& thread) {
  for (size_t frame = thread.frames.size(); frame-- > 0;) {
    const Levels& levels = *thread.frames[frame].levels;
    for (size_t level = levels.size(); level-- > 0;) {
      Wait wait = classify(levels[level]);
      if (wait.kind < WaitKind::device) continue;
      wait.frame = frame;
      wait.level = level;
      return wait;
    }
  }
  Wait wait = unnamed_wait(process, thread);
  return wait ? wait : Wait();
}

Wait find_thread_wait(const Process& process, const Thread& thread) {
  const size_t user = first_frame_of(process, thread, job::Owner::user);
  Wait found;
  for (size_t frame = 0; frame < user; ++frame) {
    for (const Level& level : *thread.frames[frame].levels) {
      Wait wait = classify(level);
      wait.frame = frame;
      if (wait.kind == WaitKind::worker_loop) return wait;
      if (wait.kind == WaitKind::worker) found = std::move(wait);
    }
  }
  return found;
}

bool waits_for_mutex(const Thread& thread) {
  if (thread.detail.lock_owner == 0 || thread.state == 'R') return false;
  for (const Frame& frame :
       std::span(thread.frames).first(std::min<size_t>(thread.frames.size(), 4))) {
    for (const Level& level : *frame.levels) {
      if (level.function.find("pthread_mutex_lock") != std::string::npos) return true;
    }
  }
  return false;
}

bool waits_for_child(const Thread& thread) {
  if (thread.frames.empty()) return false;
  const std::string& function = thread.frames[0].levels->back().function;
  return thread.wait_channel == "do_wait" || function.ends_with("wait4") ||
         function.ends_with("waitpid") || function.ends_with("waitid");
}

bool is_blocked(const Process& process, const Thread& thread) {
  return !thread.frames.empty() && thread.state != 'R' && is_in_libc(process, thread.frames[0]) &&
         job::kBlockingCalls.occur_in(thread.frames[0].levels->back().function);
}

}  // namespace sonde::stacks
