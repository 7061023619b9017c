// One thread dozes under a frame full of stale pointers into code, which another keeps taking away
// as dlclose would.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kPage = 65536 };

extern char spare_code[];
__asm__(".pushsection .text; .balign 65536; spare_code: .fill 65536; .popsection");

static void* take_away(void* unused) {
  while (mprotect(spare_code, kPage, PROT_NONE) == 0)
    mprotect(spare_code, kPage, PROT_READ | PROT_EXEC);
  return unused;
}

int main(int argc, char** argv) {
  pthread_t thread = 0;
  pthread_create(&thread, 0, take_away, argv);
  // A frame of unknown size has to be searched for its end.
  const int count = 500 + argc;
  char* volatile stale[count];
  for (int i = 0; i < count; ++i) stale[i] = spare_code + 64;
  for (int i = 0; i < 300; ++i) usleep(3000);
  return stale[0] == 0;
}
