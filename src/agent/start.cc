#include <unistd.h>

#include <cstdlib>

#include "agent/capture.h"
#include "agent/children.h"
#include "agent/collectives.h"
#include "agent/dispositions.h"
#include "agent/handler.h"
#include "agent/journal.h"
#include "agent/late_rank.h"
#include "agent/masks.h"
#include "agent/profiling.h"
#include "agent/sanitizers.h"
#include "agent/snapshot_writer.h"
#include "agent/thread_start.h"
#include "agent/wrapping.h"
#include "agent/writes.h"
#include "record/profile.h"

namespace sonde::agent {
namespace {

Next<void(int)> next_exit("exit");
Next<int(pid_t, int)> next_kill("kill");
Next<int(int)> next_raise("raise");
Next<void(int)> next_raw_exit("_exit");

// Linked to run before every other constructor, so that a crash in one is seen. That includes
// libc's, which has not set `environ` yet.
[[gnu::constructor]] void start(int /*argc*/, char** /*argv*/, char** environment) {
  start_sanitizers();
  set_up_masks();
  set_up_late_rank();
  next_exit.get();
  next_raw_exit.get();
  next_kill.get();
  next_raise.get();
  set_up_children();
  set_up_writes(environment);
  if (!set_up_journal(environment)) return;
  set_up_threads();
  set_up_values(environment);
  watch_sanitizers();
  is_active = true;
  take_over_signals(handle_signal);
  if (is_part_of_job()) take_over_termination();
  set_up_profiling(find_variable(environment, record::kProfileVariable));
  on_exit([](int status, void* /*unused*/) { record_exit(status); }, nullptr);
}

// A watchdog of the program's may end it so.
[[gnu::noinline]] void record_own_kill() {
  if (owns_memory() && is_part_of_job())
    record_last_words({record::LastWords::own_kill, 128 + SIGKILL}, {});
}

}  // namespace

SONDE_EXPORT void exit(int status) noexcept {
  if (owns_memory()) record_failing_exit(status);
  next_exit.get()(status);
  __builtin_unreachable();
}

SONDE_EXPORT int kill(pid_t pid, int signal) noexcept {
  if (signal == SIGKILL && (pid == 0 || pid == own_pid())) record_own_kill();
  return next_kill.get()(pid, signal);
}

SONDE_EXPORT int raise(int signal) noexcept {
  if (signal == SIGKILL) record_own_kill();
  return next_raise.get()(signal);
}

// MPI_Abort ends in this. Unrecorded, it could not be told from SIGKILL.
SONDE_EXPORT void _exit(int status) {
  if (owns_memory() && (status != 0 || journal_exists() || is_first_process())) record_exit(status);
  dump_collectives();
  next_raw_exit.get()(status);
  __builtin_unreachable();
}

SONDE_EXPORT void _Exit(int status) noexcept { _exit(status); }

}  // namespace sonde::agent
