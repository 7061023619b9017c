/* Every core begins here, runs the kernel and sleeps. The last one turns the device off. */
#include "mailbox.h"

#define MAILBOX (NPU_MEMORY + NPU_MAILBOX)

#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

  .section .start, "ax"
FUNCTION(_start)
  .cfi_undefined ra
  li t0, 0x2200 /* The vector and floating-point units. */
  csrs mstatus, t0
  la t0, on_trap
  csrw mtvec, t0
  li s0, MAILBOX
  csrr t0, mhartid
  slli t0, t0, 16
  sub sp, s0, t0
  lw t0, 0(s0)
  lw a0, 4(s0)
  lw a1, 8(s0)
  lw a2, 12(s0)
  lw a3, 16(s0)
  jalr t0
  nop /* Keeps the return address in this function. */
END(_start)

FUNCTION(sonde_core_done)
  .cfi_undefined ra
  addi t0, s0, 24
  li t1, 1
  amoadd.w.aqrl t0, t1, (t0)
  addi t0, t0, 1
  lw t1, 20(s0)
  beq t0, t1, sonde_device_done
sleep:
  wfi
  j sleep
END(sonde_core_done)

FUNCTION(sonde_device_done)
  .cfi_undefined ra
  li t0, 0x100000
  li t1, 0x5555
  sw t1, 0(t0)
  j sleep
END(sonde_device_done)

/* Compiled code leaves tp alone, so it can show a debugger the way to the frame that trapped. */
  .balign 4
on_trap:
  csrr tp, mepc
FUNCTION(sonde_core_fault)
  .cfi_signal_frame
  .cfi_return_column tp
  li t0, MAILBOX + 28
  csrr t1, mhartid
  addi t1, t1, 1
1:
  lr.w t2, (t0)
  bnez t2, sleep
  sc.w t2, t1, (t0)
  bnez t2, 1b
  csrr t1, mcause
  csrr t2, mtval
  sw tp, 4(t0)
  sw t1, 8(t0)
  sw t2, 12(t0)
  j sonde_device_done
END(sonde_core_fault)

  .text
FUNCTION(core_id)
  csrr a0, mhartid
  ret
END(core_id)

FUNCTION(core_count)
  li a0, MAILBOX
  lw a0, 20(a0)
  ret
END(core_count)
