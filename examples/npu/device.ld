ENTRY(_start)
SECTIONS {
  /* The cores start here, whatever the entry is. */
  . = 0x80000000;
  .text : { *(.start) kernels_start = .; *(.text .text.*) }
  /* QEMU runs slowly when stores share a page with code. */
  . = ALIGN(0x1000);
  .eh_frame : { *(.eh_frame) }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
}
