#include "stacks/analyze/activity.h"

#include <algorithm>

#include "stacks/analyze/site.h"

namespace sonde::stacks {

std::string_view activity_name(Activity activity) {
  constexpr std::string_view kNames[] = {"", "stuck", "spinning", "progressing"};
  return kNames[static_cast<size_t>(activity)];
}

bool does_io(const Thread& thread) {
  constexpr int64_t kTellingBytes = 4096;
  return thread.usage.io_bytes >= kTellingBytes;
}

std::vector<const Thread*> samples_of(const Process& process, const Thread& thread) {
  std::vector<const Thread*> samples;
  for (const Thread& other : process.earlier) {
    if (other.tid == thread.tid && !other.frames.empty()) samples.push_back(&other);
  }
  return samples;
}

std::string path_key(const Process& process, const Thread& thread, const Wait& wait, bool exact) {
  size_t frame = wait ? wait.frame : first_frame_of(process, thread, job::Owner::package);
  if (frame == thread.frames.size()) frame = 0;
  if (thread.frames.empty()) return {};
  const Frame& leaf = thread.frames[frame];
  std::string key = wait    ? std::string(wait.operation)
                    : exact ? frame_key(process, leaf)
                            : leaf.levels->back().function;
  while (++frame < thread.frames.size()) (key += '\n') += frame_key(process, thread.frames[frame]);
  return key;
}

Activity activity_of(const Process& process, const Thread& thread) {
  const std::vector<const Thread*> samples = samples_of(process, thread);
  if (samples.empty() || thread.frames.empty()) return Activity::unknown;
  const auto was_running = [](const Thread* sample) { return sample->state == 'R'; };
  const bool is_busy = thread.usage.cpu_ns > thread.usage.elapsed_ns / 16 ||
                       (thread.state == 'R' && std::ranges::all_of(samples, was_running));
  const Wait wait = find_wait(process, thread);
  const std::string key = path_key(process, thread, wait, !is_busy);
  for (const Thread* sample : samples) {
    if (path_key(process, *sample, find_wait(process, *sample), !is_busy) != key)
      return Activity::progressing;
  }
  if (!wait && does_io(thread)) return Activity::progressing;
  // It has used the CPU somewhere else between its sleeps.
  if (!wait && is_busy && thread.state == 'S' && std::ranges::none_of(samples, was_running) &&
      thread.usage.cpu_ns > thread.usage.elapsed_ns / 4)
    return Activity::progressing;
  return is_busy ? Activity::spinning : Activity::stuck;
}

}  // namespace sonde::stacks
