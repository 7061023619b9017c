#include <cstdlib>

#include "agent/capture.h"
#include "agent/dispositions.h"
#include "agent/handler.h"
#include "agent/journal.h"
#include "agent/masks.h"
#include "agent/thread_start.h"
#include "agent/wrapping.h"

namespace sonde::agent {
namespace {

// Linked to run before every other constructor, so that a crash in one is seen. That includes
// libc's, which has not set `environ` yet.
[[gnu::constructor]] void start(int /*argc*/, char** /*argv*/, char** environment) {
  set_up_masks();
  if (!set_up_journal(environment)) return;
  set_up_threads();
  is_active = true;
  take_over_signals(handle_signal);
  on_exit([](int status, void* /*unused*/) { record_exit(status); }, nullptr);
}

}  // namespace
}  // namespace sonde::agent
