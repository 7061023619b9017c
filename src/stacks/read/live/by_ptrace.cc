#include <fmt/core.h>

#include <cstring>
#include <thread>

#include "base/system.h"
#include "base/task_state.h"
#include "base/text.h"
#include "stacks/read/live/pause.h"
#include "stacks/read/live/remote_space.h"
#include "stacks/read/live/routes.h"
#include "unwind/dynamic_symbols.h"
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

// /proc shows only the environment that the process started with.
std::string current_environment(RemoteSpace& space) {
  constexpr uint64_t kMostVariables = 4096;
  constexpr size_t kLongestWanted = 64;
  uint64_t list = 0;
  for (const unwind::Module& module : space.modules()) {
    const uint64_t symbol = unwind::DynamicSymbols(space, module).find("environ").address;
    if (symbol != 0) list = space.peek(symbol);
    if (list != 0) break;
  }
  std::string block;
  for (uint64_t i = 0, entry = 0; i < kMostVariables && (entry = space.peek(list + 8 * i)) != 0;
       ++i) {
    for (size_t n = 0; n < kLongestWanted && space.peek<char>(entry + n) != 0; ++n)
      block += space.peek<char>(entry + n);
    block += '\0';
  }
  return block;
}

// Under Ray, Lightning and mp.spawn, a Python process learns its rank as it runs.
void add_late_placement(RemoteSpace& space, const unwind::Python& python, const Task& main,
                        record::Writer& out) {
  record::Placement placement = record::placement_in_environment(current_environment(space));
  if (placement.local_rank < 0) placement.local_rank = python.spawn_index(space, main.own_tid);
  const std::string initial = proc_file(main.thread.tid, "environ");
  if (placement.is_ranked() && !placement.has_ranks_of(record::placement_in_environment(initial)))
    out.add(record::PlacementRecord{placement});
}

unwind::ValueRecorder::Options value_options(int tid, unwind::ValueBudget budget) {
  constexpr size_t kEnvironmentField = 48;  // From the end of the program's name.
  const std::string status = proc_file(tid, "stat");
  const std::vector<std::string_view> fields =
      split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  const auto address = [&](size_t index) {
    return static_cast<uint64_t>(index < fields.size() ? parse_integer(fields[index]).value_or(0)
                                                       : 0);
  };
  return {budget, address(kEnvironmentField), address(kEnvironmentField + 1)};
}

std::string explain_refusal(int tid, int error) {
  const std::string status = proc_file(tid, "status");
  const std::string_view tracer = status_field(status, "TracerPid");
  if (!tracer.empty() && tracer != "0") return fmt::format("process {} is tracing it", tracer);
  return fmt::format("ptrace is denied ({})", std::strerror(error));
}

}  // namespace

std::optional<std::string> snapshot_by_ptrace(std::vector<Task> tasks, bool wakes_sleepers,
                                              unwind::ValueBudget budget, record::Writer& out) {
  const auto alive =
      std::ranges::find_if(tasks, [](const Task& t) { return t.thread.state != 'Z'; });
  if (alive == tasks.end()) return "it has ended";
  RemoteSpace space(alive->thread.tid);
  if (space.modules().empty()) return "ptrace is denied (its memory cannot be read)";
  const unwind::Python python(space, unwind::kHost, space.modules());
  const auto scratch = std::make_unique<unwind::Recorder::Scratch>();
  Nowhere nowhere;
  unwind::Recorder rehearsal(space, unwind::kHost, {}, python, nowhere, *scratch);
  // They are read while the threads stand, and written behind the stacks.
  record::Writer held;
  const auto picking = std::make_unique<unwind::MemoryPicker::Scratch>();
  std::optional<unwind::ValueRecorder> values;
  if (budget.first_thread > 0)
    values.emplace(space, unwind::kHost, python, held, *scratch, *picking,
                   value_options(alive->thread.tid, budget));
  int refusal = 0;
  std::thread([&] {
    const Pause pause(tasks, wakes_sleepers);
    refusal = pause.refusal();
    space.forget();
    for (size_t i = 0; refusal == 0 && i < tasks.size(); ++i) {
      copy_thread(space, python, tasks[i], rehearsal);
    }
    if (refusal == 0 && values) {
      for (const Task& task : tasks) values->add_thread(task.thread.registers, {}, task.own_tid);
    }
  }).join();
  if (refusal != 0) return explain_refusal(alive->thread.tid, refusal);

  out.add(record::Snapshot{wall_clock_ns(), record::Reason::asked});
  unwind::Recorder recorder(space, unwind::kHost, space.modules(), python, out, *scratch);
  for (const Task& task : tasks) recorder.add_thread(task.thread, task.own_tid);
  out.append_all(held);
  out.add(record::SnapshotEnd{});
  if (python.is_supported()) add_late_placement(space, python, *alive, out);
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
