// Replays trades while a thread publishes quotes.
#include <math.h>
#include <mpi.h>
#include <unistd.h>

#include <mutex>
#include <thread>

static std::mutex book;

static double match(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void publish() {
  std::lock_guard<std::mutex> hold(book);
  usleep(35000);
}

static void commit_trades() { std::lock_guard<std::mutex> hold(book); }

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 80; step++) {
    std::thread feed;
    if (rank == 0) feed = std::thread(publish);
    double v = match(1500000);
    commit_trades();
    if (feed.joinable()) feed.join();
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
