// Ranks write in turn under a record lock. Rank 1 keeps it while it waits for rank 2.
#include <fcntl.h>
#include <unistd.h>

#include "world.h"

int main(void) {
  join_world();
  int file = open("shared.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  for (int turn = 0; turn < size; ++turn) {
    say("turn", turn);
    if (turn == rank) {
      lockf(file, F_LOCK, 0);  // @lock
      dprintf(file, "rank %d\n", rank);
      lseek(file, 0, SEEK_SET);
      if (rank != 1) lockf(file, F_ULOCK, 0);  // @lock
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
