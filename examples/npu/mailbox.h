/* What the host and the device agree on. */
#ifndef MAILBOX_H
#define MAILBOX_H

#define NPU_MEMORY 0x80000000
#define NPU_MEMORY_SIZE 0x4000000
/* Offsets in that memory. The stacks grow down from the mailbox. */
#define NPU_MAILBOX 0xf00000
#define NPU_HEAP 0x1000000
#define NPU_HEAP_END 0x3000000

#ifndef __ASSEMBLER__
#include <stdint.h>

/* start.S knows these offsets. */
struct mailbox {
  uint32_t kernel;
  uint32_t arguments[4];
  uint32_t cores;
  uint32_t finished;
  uint32_t trapped; /* The first core that did, plus one. */
  uint32_t trap_pc;
  uint32_t trap_cause;
  uint32_t trap_value;
};
#endif

#endif
