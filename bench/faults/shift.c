// Every rank sends to the next before it receives, which works only while messages are small.
#include "world.h"

static double out[1 << 18], in[1 << 18];

int main(void) {
  join_world();
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int count = 4; count <= 1 << 18; count <<= 16) {
    say("shifting", count);
    MPI_Send(out, count, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);  // @send
    MPI_Recv(in, count, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
