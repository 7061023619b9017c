// Healthy: runs until there is a file named stop. Each rank tells its pid, to be signalled.
#include <unistd.h>

#include "world.h"

static void write_pid(void) {
  char name[32];
  snprintf(name, sizeof name, "rank%d.pid", rank);
  FILE* file = fopen(name, "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);
}

int main(void) {
  join_world();
  for (int step = 0; step < 2000; ++step) {
    int stop = access("stop", F_OK) == 0;
    usleep(20000 * (1 + rank));
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (stop) break;
    say("step", step);
    if (step == 3) write_pid();
  }
  MPI_Finalize();
  say("finished", 0);
}
