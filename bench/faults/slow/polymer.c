// Polymer dynamics that saves its trajectory.
#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <unistd.h>

static char frame[8 << 20];

static double forces(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void write_frame(void) {
  int fd = open("trajectory.dat", O_WRONLY | O_CREAT | O_SYNC, 0644);
  for (size_t at = 0; at < sizeof frame; at += 262144) write(fd, frame + at, 262144);
  close(fd);
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 70; step++) {
    double v = forces(1000000);
    if (rank == 0) write_frame();
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
