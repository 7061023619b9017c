// Built with different NAMEs and FRAMEs, to be loaded at one address in turn.
#include "burn.h"

#ifndef FRAME
#define FRAME 1
#endif

KEEP void NAME(double seconds) {
  volatile char frame[FRAME];
  frame[0] = 0;
  burn(seconds);
  sink = (unsigned char)frame[0];
}

void enter(double seconds) {
  NAME(seconds);
  sink = 0;
}
