// Pretends to run PageRank with a sparse exchange that ends by a non-blocking barrier.
#include <mpi.h>

#include <cstdio>
int main(int c, char** v) {
  int me, n;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    double w = 1, in;
    MPI_Request send, bar;
    int sent = 0, done = 0, flag;
    MPI_Status s;
    int tag = (me == 2 && t == 2) ? t - 1 : t;                                // @mark
    MPI_Issend(&w, 1, MPI_DOUBLE, (me + 1) % n, tag, MPI_COMM_WORLD, &send);  // @mark
    while (!done) {
      MPI_Iprobe(MPI_ANY_SOURCE, t, MPI_COMM_WORLD, &flag, &s);
      if (flag) MPI_Recv(&in, 1, MPI_DOUBLE, s.MPI_SOURCE, t, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (sent)
        MPI_Test(&bar, &done, MPI_STATUS_IGNORE);
      else {
        MPI_Test(&send, &sent, MPI_STATUS_IGNORE);  // @mark
        if (sent) MPI_Ibarrier(MPI_COMM_WORLD, &bar);
      }
    }
  }
  MPI_Finalize();
}
