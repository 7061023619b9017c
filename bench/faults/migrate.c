// One rank computes a negative number of cells to send, which MPI treats as fatal.
#include "world.h"

int main(void) {
  join_world();
  int cells[16] = {0};
  int surplus = (rank == 2 ? 5 : 12) - 8;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank > 0) MPI_Send(cells, surplus, MPI_INT, 0, 0, MPI_COMM_WORLD);  // @send
  for (int from = 1; rank == 0 && from < size; ++from) {
    MPI_Recv(cells, 16, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
