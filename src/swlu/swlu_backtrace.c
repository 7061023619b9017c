/* Apart from the rest, so that using only this installs no signal handlers. */
#include <sonde/sonde.h>
#include <string.h>
#include <swlu.h>

/* A tail call, so that this function is not on the stack. */
int swlu_backtrace(uint64_t* func_ptr, int depth) { return sonde_backtrace(func_ptr, depth); }

void swlu_backtrace_(uint64_t* func_ptr, const int* depth, int* ret) {
  enum { DEEPEST = 1024 };
  uint64_t addresses[DEEPEST + 1];
  const int count =
      *depth <= 0 ? 0 : sonde_backtrace(addresses, (*depth < DEEPEST ? *depth : DEEPEST) + 1);
  *ret = count > 0 ? count - 1 : 0;
  memcpy(func_ptr, addresses + 1, *ret * sizeof *addresses);
}
