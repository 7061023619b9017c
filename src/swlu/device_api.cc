// sonde/device.h. gdb/sonde_gdb/hooks.py is the other end.
#include <unistd.h>

#include <mutex>

#include "base/text.h"
#include "swlu/api.h"
#include "symbols/symbolizer.h"

namespace sonde::api {
namespace {

std::mutex launches_mutex;
uint64_t launch_count = 0;

std::string trap_text(const sonde_launch& launch, int core, uint64_t pc, const char* reason) {
  Warnings ignored;
  const Bytes content(static_cast<const uint8_t*>(launch.image), launch.image_size);
  symbols::Symbolizer symbolizer(std::make_shared<elf::Image>("the device's image", Blob{content}),
                                 "", {}, ignored, symbols::Symbolizer::Cache::ignore);
  const symbols::Answer answer = symbolizer.lookup(std::array{pc})[0];
  std::string text = fmt::format("device {} core {} trapped in kernel {}: {}, at {:#x}",
                                 launch.device, core, launch.kernel, reason, pc);
  for (size_t level = 0; level < answer.depth(); ++level) {
    if (const std::string name = answer.display_name(level); !name.empty())
      text += (level == 0 ? " in " : ", inlined in ") + name;
    if (const dwarf::Place place = answer.level(level).place; place.line != 0)
      text += fmt::format(" at {}:{}", place.file, place.line);
  }
  return text;
}

}  // namespace
}  // namespace sonde::api

using namespace sonde;

extern "C" {
sonde_launch* volatile sonde_launches = nullptr;
volatile int sonde_debugger_answer = 0;

// The debugger has breakpoints on these. Their bodies differ so that no linker folds them.
[[gnu::noinline]] void sonde_debugger_asked() { asm volatile("nop" ::: "memory"); }
[[gnu::noinline]] void sonde_debugger_told() { asm volatile("nop; nop" ::: "memory"); }
}

int sonde_debugger_is_waiting(void) {
  const std::lock_guard lock(api::launches_mutex);
  sonde_debugger_answer = 0;
  sonde_debugger_asked();
  return sonde_debugger_answer;
}

void sonde_launch_begin(sonde_launch* launch) {
  const std::lock_guard lock(api::launches_mutex);
  launch->serial = ++api::launch_count;
  launch->next = sonde_launches;
  sonde_launches = launch;
  sonde_debugger_told();
}

void sonde_launch_end(sonde_launch* launch) {
  const std::lock_guard lock(api::launches_mutex);
  sonde_launch* volatile* link = &sonde_launches;
  while (*link != nullptr && *link != launch) link = &(*link)->next;
  if (*link != nullptr) *link = launch->next;
}

void sonde_report_trap(const sonde_launch* launch, int core, uint64_t pc, const char* reason) {
  api::guarded(false, [&] {
    return write_all(STDERR_FILENO,
                     "sonde: " + printable(api::trap_text(*launch, core, pc, reason)) + '\n');
  });
}
