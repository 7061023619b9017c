// An MPI solver with a bug: each rank decides by itself that the job has converged.
#include <mpi.h>
#include <stdio.h>

static double relax(double error, int rank) { return error * (rank == 2 ? 0.25 : 0.5); }

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double error = 1;
  double worst = 1;
  while (error > 1e-6) {
    error = relax(error, rank);
    MPI_Allreduce(&error, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("error %g\n", worst);
  MPI_Finalize();
}
