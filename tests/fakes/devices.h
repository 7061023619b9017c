// What the stand-ins for vendors' libraries share. A test gives device N a trouble by making the
// file
// "<trouble>-N" in the working folder, also while sonde runs.
#pragma once

#include <stdio.h>
#include <unistd.h>

static inline int has(const char* trouble, long device) {
  char name[64];
  snprintf(name, sizeof name, "%s-%ld", trouble, device);
  return access(name, F_OK) == 0;
}

static inline void hang_if_told(long device) {
  while (has("hang", device)) sleep(1);
}

static inline int note_change(const char* call, long device, long value) {
  FILE* file = fopen("changes", "a");
  fprintf(file, "%s %ld %ld\n", call, device, value);
  return fclose(file);
}
