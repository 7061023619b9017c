/* Host and device in one file, which is compiled for each. The kernel never ends. */
#ifdef __riscv
#include "device.h"

int greetings[8];

static void greet(int core, int cores) { greetings[core] += cores; }

void hello(void) {
  for (;;) {
    /* Try `break 12` in sonde gdb. */
    greet(core_id(), core_count());
  }
}
#else
#include <stdio.h>

#include "npu.h"

int main(void) {
  puts("running hello");
  fflush(stdout);
  return npu_launch("hello", 4, (uint32_t[4]){0}) != 0;
}
#endif
