// Sums a mapped file that a helper truncates between two passes.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kSize = 1 << 20 };

static long checksum(const unsigned char* bytes) {
  long sum = 0;
  for (int i = 0; i < kSize; ++i) {
    sum += bytes[i];  // @read
  }
  return sum;
}

int main(void) {
  int file = open("events.bin", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, kSize) != 0) return 1;
  const unsigned char* bytes = mmap(NULL, kSize, PROT_READ, MAP_SHARED, file, 0);
  for (int pass = 0; pass < 2; ++pass) {
    printf("pass %d: %ld\n", pass, checksum(bytes));
    fflush(stdout);
    if (system(": > events.bin") != 0) return 1;
  }
}
