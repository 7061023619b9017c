// Pretends to dock ligands: a manager hands out work and collects scores with wildcards.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me, n, id;
  double score;
  MPI_Status s;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  if (me == 0) {
    for (int batch = 0; batch < 4; batch++) {
      printf("step %d\n", batch);
      fflush(stdout);
      for (int w = 1; w < n; w++) {
        id = batch * 10 + w;
        MPI_Send(&id, 1, MPI_INT, w, 1, MPI_COMM_WORLD);
      }
      for (int w = 1; w < n; w++)
        MPI_Recv(&score, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &s);
    }
    for (int w = 1; w < n; w++) MPI_Send(&id, 1, MPI_INT, w, 2, MPI_COMM_WORLD);
  } else
    for (;;) {
      MPI_Recv(&id, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &s);  // @mark
      if (s.MPI_TAG == 2) break;
      if (id == 23) continue; /* unreadable ligand */  // @mark
      score = id * 0.5;
      MPI_Send(&score, 1, MPI_DOUBLE, 0, 3, MPI_COMM_WORLD);
    }
  MPI_Finalize();
}
