// Pretends to simulate traffic: a listener thread per rank takes cars until its neighbour says
// done.
#include <mpi.h>

#include <cstdio>
#include <thread>
enum { CAR = 1, DONE = 2 };
void listen(int from) {
  int car;
  MPI_Status s;
  do MPI_Recv(&car, 1, MPI_INT, from, MPI_ANY_TAG, MPI_COMM_WORLD, &s);
  while (s.MPI_TAG != DONE);
}
int main(int c, char** v) {
  int me, n, got;
  MPI_Init_thread(&c, &v, MPI_THREAD_MULTIPLE, &got);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    std::thread listener(listen, (me + n - 1) % n);
    int cars = (me == 1 && t == 2) ? 0 : 3;
    for (int i = 0; i < cars; i++) MPI_Send(&i, 1, MPI_INT, (me + 1) % n, CAR, MPI_COMM_WORLD);
    if (cars) MPI_Send(&cars, 1, MPI_INT, (me + 1) % n, DONE, MPI_COMM_WORLD);  // @mark
    listener.join();
    MPI_Barrier(MPI_COMM_WORLD);  // @mark
  }
  MPI_Finalize();
}
