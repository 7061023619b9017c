/* Puts the device's ELF file, IMAGE, into the host's program. */
  .section .npu_image, "a"
  .balign 16
  .globl npu_image, npu_image_end
npu_image:
  .incbin IMAGE
npu_image_end:
  .section .note.GNU-stack, "", %progbits
