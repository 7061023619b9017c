/* What the prelinked C++ runtime wants of glibc 2.32 and 2.36. With these, 2.28 is enough. */
#include <stdint.h>
#include <sys/random.h>

/* No is always a safe answer. */
const char __libc_single_threaded = 0;

uint32_t arc4random(void) {
  uint32_t value = 0;
  return getrandom(&value, sizeof value, 0) > 0 ? value : 0;
}
