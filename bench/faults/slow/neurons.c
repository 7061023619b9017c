// Spiking network that sends each spike to its peer.
#include <math.h>
#include <mpi.h>

static double membrane(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void send_spikes(int peer) {
  for (int i = 0; i < 40000; i++) {
    int spike;
    MPI_Sendrecv(&i, 1, MPI_INT, peer, 0, &spike, 1, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 110; step++) {
    double v = membrane(500000);
    send_spikes(1 - rank);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
