// Ranks in a ring exchange their edges at each step. From step 120, rank 2 goes wrong in the way
// that the first argument names. The second is the number of steps.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { kCells = 4096, kFirstBadStep = 120 };

double cells[kCells];
char* volatile history;

KEEP void relax(int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int i = 1; i + 1 < kCells; ++i) cells[i] = (cells[i - 1] + cells[i + 1]) / 2;
  }
}

KEEP void refine(int depth, long cell) {
  if (depth < 40) refine(depth + 1, cell);
  cells[cell] += 1;  // @crash
}

KEEP void wait_for_checkpoint(int step) {
  char path[64];
  snprintf(path, sizeof path, "checkpoint-%d.done", step);
  while (access(path, F_OK) != 0) sleep(1);  // @hang
}

KEEP void go_wrong(const char* way, int step) {
  if (!strcmp(way, "hang")) wait_for_checkpoint(step);
  if (!strcmp(way, "crash")) refine(0, 800000000);
  if (!strcmp(way, "slow")) relax(600);
  if (!strcmp(way, "leak")) history = memset(malloc(1 << 20), 1, 1 << 20);  // @leak
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int step = 0; step < strtol(argv[2], 0, 10); ++step) {
    double residual = cells[1];
    relax(20);
    usleep(4000);
    if (rank == 2 && step >= kFirstBadStep) go_wrong(argv[1], step);
    MPI_Sendrecv_replace(cells, 512, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("step %d: residual %g\n", step, residual);
    fflush(stdout);
  }
  return MPI_Finalize();
}
