// An MPI job in which the rank in the second argument fails in the way that the first names.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

int* volatile nowhere;
volatile int sink;
pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

KEEP void* lock_both(void* first) {
  pthread_mutex_lock(first);
  usleep(100000);
  pthread_mutex_lock(first == locks ? locks + 1 : locks);
  return first;
}

KEEP void fail(const char* way) {
  pthread_t thread;
  if (!strcmp(way, "crash")) *nowhere = 1;  // @crash
  if (!strcmp(way, "fault"))
    fputs("CUDA error: an illegal memory access was encountered\n", stderr);
  if (!strcmp(way, "sleep") || !strcmp(way, "fault")) sleep(600);
  if (!strcmp(way, "mismatch")) MPI_Barrier(MPI_COMM_WORLD);
  if (!strcmp(way, "abort")) MPI_Abort(MPI_COMM_WORLD, 9);
  if (!strcmp(way, "stop")) raise(SIGSTOP);
  if (!strcmp(way, "kill")) raise(SIGKILL);
  if (!strcmp(way, "deadlock") && pthread_create(&thread, 0, lock_both, locks + 1) == 0) {
    lock_both(locks);
  }
  for (FILE* out = fopen("/dev/null", "w"); !strcmp(way, "checkpoint");) fputs("data", out);
  for (sink = !strcmp(way, "loop"); sink;) sink = 1;
  sink = 0;
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("started");
  fflush(stdout);
  if (!strcmp(argv[1], "agree")) MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, 0);
  if (rank == strtol(argv[2], 0, 10)) fail(argv[1]);
  MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
