// An MPI job with a flaw: rank 1 sorts its particles anew in every step, and the others wait.
#include <mpi.h>
#include <stdio.h>

enum { kParticles = 4000, kSteps = 100 };

static double positions[kParticles];

__attribute__((noinline)) static double push(void) {
  double energy = 0;
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < kParticles; ++i) {
      positions[i] = 3.9 * positions[i] * (1 - positions[i]);
      energy += positions[i];
    }
  }
  return energy;
}

__attribute__((noinline)) static void sort_particles(void) {
  for (int i = 1; i < kParticles; ++i) {
    for (int j = i; j > 0 && positions[j - 1] > positions[j]; --j) {
      const double moved = positions[j];
      positions[j] = positions[j - 1];
      positions[j - 1] = moved;
    }
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < kParticles; ++i) positions[i] = (i + 1.0) / (kParticles + 2);
  double total = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double energy = push();
    if (rank == 1) sort_particles();
    MPI_Allreduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) puts("done");
  MPI_Finalize();
}
