#include <unistd.h>

#include <cstdlib>

#include "agent/capture.h"
#include "agent/collectives.h"
#include "agent/dispositions.h"
#include "agent/handler.h"
#include "agent/journal.h"
#include "agent/late_rank.h"
#include "agent/masks.h"
#include "agent/profiling.h"
#include "agent/thread_start.h"
#include "agent/wrapping.h"
#include "record/profile.h"

// Null unless the program is built with that sanitizer.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_init();
[[gnu::weak, gnu::visibility("default")]] void __lsan_init();
[[gnu::weak, gnu::visibility("default")]] void __msan_init();
[[gnu::weak, gnu::visibility("default")]] void __tsan_init();
}

namespace sonde::agent {
namespace {

Next<void(int)> next_exit("_exit");

// A sanitizer's own wrappers work only once it has started, and it sets its handlers past ours.
void start_sanitizers() {
  for (auto* init : {__asan_init, __lsan_init, __msan_init, __tsan_init}) {
    if (init != nullptr) init();
  }
}

// Linked to run before every other constructor, so that a crash in one is seen. That includes
// libc's, which has not set `environ` yet.
[[gnu::constructor]] void start(int /*argc*/, char** /*argv*/, char** environment) {
  start_sanitizers();
  set_up_masks();
  set_up_late_rank();
  next_exit.get();
  if (!set_up_journal(environment)) return;
  set_up_threads();
  is_active = true;
  take_over_signals(handle_signal);
  if (is_part_of_job()) take_over_termination();
  set_up_profiling(find_variable(environment, record::kProfileVariable));
  on_exit([](int status, void* /*unused*/) { record_exit(status); }, nullptr);
}

}  // namespace

// MPI_Abort ends in this. Unrecorded, it could not be told from SIGKILL.
SONDE_EXPORT void _exit(int status) {
  if (owns_memory() && (journal_exists() || is_first_process())) record_exit(status);
  dump_collectives();
  next_exit.get()(status);
  __builtin_unreachable();
}

SONDE_EXPORT void _Exit(int status) noexcept { _exit(status); }

}  // namespace sonde::agent
