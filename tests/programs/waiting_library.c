#include <unistd.h>

void wait_in_library(void) {
  for (;;) sleep(600);
}
