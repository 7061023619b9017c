/* A runtime whose device is QEMU: RV32 cores with vectors. It is for one thread. */
#ifndef NPU_H
#define NPU_H

#include <stddef.h>
#include <stdint.h>

/* An address on the device. */
typedef uint32_t npu_address;

npu_address npu_allocate(size_t size);
void npu_copy_in(npu_address to, const void* from, size_t size);
void npu_copy_out(void* to, npu_address from, size_t size);

/* Runs a function of the embedded image on each of `cores`, and waits. 0, or -1 after a message. */
int npu_launch(const char* kernel, int cores, const uint32_t arguments[4]);

#endif
