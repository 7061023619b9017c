// Steps in which every rank sleeps a little, and rank 1 does more of what the first argument names.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void refine(void) {
  for (const double end = cpu_seconds() + 0.03; cpu_seconds() < end;) {
    for (volatile int i = 0; i < 100000; i++) continue;  // @work
  }
}

static void fetch(void) {
  usleep(30000);  // @blocked
}

int main(int argc, char** argv) {
  int rank;
  void (*mark_step)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "sonde_step");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (long step = 0; step < strtol(argv[2], 0, 10); ++step) {
    usleep(10000);
    if (rank == 1 && !strcmp(argv[1], "work")) refine();
    if (rank == 1 && !strcmp(argv[1], "blocked")) fetch();
    MPI_Barrier(MPI_COMM_WORLD);
    if (mark_step && !strcmp(argv[1], "marks")) mark_step();
    if (rank == 0) printf("step %ld\n", step);
    fflush(stdout);
  }
  return MPI_Finalize();
}
