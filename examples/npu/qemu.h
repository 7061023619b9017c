/* One run of the device. It has no network, leaves no file and does not outlive the program. */
#ifndef QEMU_H
#define QEMU_H

#include <stdint.h>
#include <sys/types.h>

struct qemu {
  int cores;
  int memory; /* A file that holds the device's memory. */
  const void* image;
  size_t image_size;
  int is_halted;
  const char* plugin; /* sonde's counting plugin, or NULL. */
  uint32_t count_from;
  /* Set by qemu_start. */
  pid_t pid;
  int stub_file;
  char stub[64];
  int counters; /* A file for the caller to read and close after qemu_wait. */
};

/* An unnamed file of `size` bytes. `content` may be NULL. */
int memory_file_of(const void* content, size_t size);

void qemu_start(struct qemu* qemu);
void qemu_wait(struct qemu* qemu);

#endif
