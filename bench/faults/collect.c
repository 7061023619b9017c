// Waits for a child before reading its output, which is more than a pipe holds.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  puts("listing samples");
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execlp("seq", "seq", "1000000", NULL);
    _exit(127);
  }
  close(ends[1]);
  waitpid(child, NULL, 0);  // @wait
  char text[4096];
  while (read(ends[0], text, sizeof text) > 0) continue;
}
