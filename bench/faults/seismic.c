// Pretends to propagate a seismic wave on a 1-D chain of ranks, with persistent halo requests.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me, n;
  double out = 1, in[2];
  MPI_Request r[4];
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  int lo = me ? me - 1 : MPI_PROC_NULL, hi = me < n - 1 ? me + 1 : MPI_PROC_NULL;
  MPI_Recv_init(in, 1, MPI_DOUBLE, lo, 0, MPI_COMM_WORLD, r);
  MPI_Recv_init(in + 1, 1, MPI_DOUBLE, hi, 0, MPI_COMM_WORLD, r + 1);
  MPI_Send_init(&out, 1, MPI_DOUBLE, hi, 0, MPI_COMM_WORLD, r + 2);
  MPI_Send_init(&out, 1, MPI_DOUBLE, lo, 0, MPI_COMM_WORLD, r + 3);
  for (int t = 0; t < 6; t++) {
    int source_fires = me == 2 && t == 3;
    printf("step %d\n", t);
    fflush(stdout);
    MPI_Startall(source_fires ? 3 : 4, r);   // @mark
    MPI_Waitall(4, r, MPI_STATUSES_IGNORE);  // @mark
    double e = out, sum;
    MPI_Allreduce(&e, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
