// A PMPI tool that counts sends.
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int sends;

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++sends;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Finalize(void) {
  fprintf(stderr, "the tool saw %d sends\n", sends);
  return PMPI_Finalize();
}
