// Traps after every x86-64 instruction of some work, and unwinds from each. Prints how many stacks
// there were and how many of them reached main().
#include <cstdio>
#include <cstdlib>

#include "agent/own_space.h"
#include "agent/system.h"
#include "unwind/unwinder.h"

namespace {

using namespace sonde;

agent::OwnSpace* space;
unwind::RuleCache cache;
uint64_t return_to_main;
int stacks;
int whole;

void on_trap(int /*signal*/) {
  unwind::Unwinder unwinder(*space, agent::kMachine, &cache, agent::current_registers());
  bool found = false;
  while (unwinder.step()) found |= unwinder.frame().pc == return_to_main;
  ++stacks;
  whole += found && unwinder.end() == record::End::complete ? 1 : 0;
}

int compare(const void* a, const void* b) {
  return *static_cast<const char*>(a) - *static_cast<const char*>(b);
}

// First calls go through the PLT and the lazy binder; the clock is in the vDSO.
[[gnu::noinline]] void work() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  char text[64];
  const int size = snprintf(text, sizeof text, "%ld %f", now.tv_nsec, 1.5);
  qsort(text, size, 1, compare);
}

[[gnu::noinline]] void step_through_work() {
  return_to_main = reinterpret_cast<uint64_t>(__builtin_return_address(0));
  asm volatile("pushf; orl $0x100, (%%rsp); popf" ::: "memory");
  work();
  asm volatile(
      "pushf; .cfi_adjust_cfa_offset 8; andl $~0x100, (%%rsp); popf; .cfi_adjust_cfa_offset -8" ::
          : "memory");
}

}  // namespace

int main() {
  agent::OwnSpace own;
  space = &own;
  signal(SIGTRAP, on_trap);
  step_through_work();
  printf("%d %d\n", stacks, whole);
}
