// Prints the nanoseconds that one MPI call takes, in an exchange of a rank with itself.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <cstdio>

int main() {
  constexpr int kRounds = 100'000;
  MPI_Init(nullptr, nullptr);
  double best = 1;
  for (int turn = 0; turn < 20; ++turn) {
    const double start = MPI_Wtime();
    for (int round = 0, in = 0; round < kRounds; ++round) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
      MPI_Send(&round, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Allreduce(&round, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    best = std::min(best, (MPI_Wtime() - start) / kRounds / 4);
  }
  std::printf("%.1f\n", best * 1e9);
  return MPI_Finalize();
}
