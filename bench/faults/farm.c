// A worker's input is a named pipe without a writer. The master waits for it, the rest for both.
#include <sys/stat.h>

#include "world.h"

static int first_byte(const char* path) {
  FILE* file = fopen(path, "r");  // @open
  int byte = fgetc(file);
  fclose(file);
  return byte;
}

int main(void) {
  join_world();
  const char* inputs[] = {"", "/dev/zero", "/dev/null", "feed"};
  int result = 0;
  if (rank == 0) mkfifo("feed", 0600);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    for (int done = 1; done < size; ++done) {
      MPI_Recv(&result, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      say("results:", done);
    }
  } else {
    result = first_byte(inputs[rank]);
    MPI_Send(&result, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Bcast(&result, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
