#include <fmt/core.h>

#include <cstring>
#include <thread>

#include "base/system.h"
#include "base/task_state.h"
#include "stacks/read/live/pause.h"
#include "stacks/read/live/remote_space.h"
#include "stacks/read/live/routes.h"
#include "unwind/recorder.h"

namespace sonde::stacks {
namespace {

class Nowhere final : public record::Sink {
  void append(record::Type, Bytes, std::initializer_list<Bytes>) override {}
};

// Reads all that recording a thread will read of memory that can change.
void copy_thread(RemoteSpace& space, const unwind::Python& python, const Task& task,
                 unwind::Recorder& rehearsal) {
  const record::Registers& registers = task.thread.registers;
  if (registers.known == 0) return;
  space.copy_stack(registers.values[unwind::kHost.sp]);
  if (python.is_supported()) rehearsal.add_thread({.tid = task.thread.tid}, task.own_tid);
}

std::string explain_refusal(int tid, int error) {
  const std::string status = proc_file(tid, "status");
  const std::string_view tracer = status_field(status, "TracerPid");
  if (!tracer.empty() && tracer != "0") return fmt::format("process {} is tracing it", tracer);
  return fmt::format("ptrace is denied ({})", std::strerror(error));
}

}  // namespace

std::optional<std::string> snapshot_by_ptrace(std::vector<Task> tasks, record::Writer& out) {
  const auto alive =
      std::ranges::find_if(tasks, [](const Task& t) { return t.thread.state != 'Z'; });
  if (alive == tasks.end()) return "it has ended";
  RemoteSpace space(alive->thread.tid);
  if (space.modules().empty()) return "ptrace is denied (its memory cannot be read)";
  const unwind::Python python(space, unwind::kHost, space.modules());
  const auto scratch = std::make_unique<unwind::Recorder::Scratch>();
  Nowhere nowhere;
  unwind::Recorder rehearsal(space, unwind::kHost, {}, python, nowhere, *scratch);
  int refusal = 0;
  std::thread([&] {
    const Pause pause(tasks);
    refusal = pause.refusal();
    space.forget();
    for (size_t i = 0; refusal == 0 && i < tasks.size(); ++i) {
      copy_thread(space, python, tasks[i], rehearsal);
    }
  }).join();
  if (refusal != 0) return explain_refusal(alive->thread.tid, refusal);

  out.add(record::Snapshot{wall_clock_ns(), record::Reason::asked});
  unwind::Recorder recorder(space, unwind::kHost, space.modules(), python, out, *scratch);
  for (const Task& task : tasks) recorder.add_thread(task.thread, task.own_tid);
  out.add(record::SnapshotEnd{});
  return std::nullopt;
}

void snapshot_of_states(const std::vector<Task>& tasks, record::Writer& out) {
  out.add(record::Snapshot{wall_clock_ns(), record::Reason::asked});
  for (Task task : tasks) {
    task.thread.end = record::End::no_answer;
    task.thread.registers = {};
    out.add(task.thread);
    out.add(record::ThreadDetail{.own_tid = task.own_tid});
  }
  out.add(record::SnapshotEnd{});
}

}  // namespace sonde::stacks
