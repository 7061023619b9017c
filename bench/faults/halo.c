// Exchanges halos, and fails in the way that its argument names.
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is(char** arguments, const char* way) { return strcmp(arguments[1], way) == 0; }

static void exchange(int right, int left, int tag) {
  double out[4] = {0};
  double in[4];
  MPI_Request request;
  MPI_Irecv(in, 4, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &request);
  MPI_Send(out, 4, MPI_DOUBLE, right, tag, MPI_COMM_WORLD);  // @send
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void define_strip(int rows) {
  MPI_Datatype strip;
  MPI_Type_contiguous(rows, MPI_DOUBLE, &strip);  // @type
  MPI_Type_free(&strip);
}

int main(int count, char** arguments) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("rank %d starts\n", rank);
  fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);
  const int is_last = rank == size - 1;
  const int rows = is_last && (is(arguments, "rows") || is(arguments, "assert")) ? -1 : 8;
  if (is(arguments, "assert")) assert(rows > 0);  // @assert
  define_strip(rows);
  const int right = is(arguments, "edge") ? rank + 1 : (rank + 1) % size;
  exchange(right, (rank + size - 1) % size, is(arguments, "tag") && rank == 1 ? -5 : 1);
  if (is(arguments, "abort") && rank == 1) MPI_Abort(MPI_COMM_WORLD, 9);  // @abort
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
