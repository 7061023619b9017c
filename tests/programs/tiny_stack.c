// Computes with an alternate stack of glibc's old MINSIGSTKSZ, on which no signal frame may fit.
#include <signal.h>
#include <stdio.h>
#include <time.h>

int main(void) {
  static char room[2048];
  stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
  if (sigaltstack(&stack, NULL) != 0) return puts("refused") < 0;
  while (clock() < CLOCKS_PER_SEC / 5) continue;
  sigaltstack(NULL, &stack);
  printf("%zu\n", stack.ss_size);
}
