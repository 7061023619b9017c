// A healthy job that sends in many ways, and prints a sum of all that it has received. With an
// argument, it then communicates without printing for that many seconds.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;

static int exchange(MPI_Comm comm, int rounds, int tag) {
  int own, count, sum = 0, in[64] = {0}, out[64] = {rank + 1};
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &count);
  for (int round = 0; round < rounds; ++round) {
    MPI_Request requests[2];
    MPI_Irecv(in, 64, MPI_INT, round % 2 ? MPI_ANY_SOURCE : (own + count - 1) % count, tag, comm,
              &requests[0]);
    MPI_Isend(out, 1 + round % 64, MPI_INT, (own + 1) % count, tag, comm, &requests[1]);
    for (int done = 0; !done;) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    sum += in[0];
  }
  return sum;
}

static int unusual(void) {
  int data[8] = {rank}, in[8] = {0}, is_cancelled;
  MPI_Datatype strided;
  MPI_Request request;
  MPI_Status status;
  MPI_Type_vector(4, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  MPI_Sendrecv(data, 1, strided, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 3, in, 4, MPI_INT,
               rank > 0 ? rank - 1 : MPI_PROC_NULL, MPI_ANY_TAG, WORLD, &status);
  MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, 1, MPI_INT, WORLD);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  return in[0] + is_cancelled + (MPI_Send(data, 1, MPI_INT, size, 0, WORLD) != MPI_SUCCESS);
}

static void* in_thread(void* tag) { return (void*)(long)exchange(WORLD, 20, (int)(long)tag); }

int main(int argc, char** argv) {
  int sum, total;
  MPI_Comm backwards;
  pthread_t threads[2];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &sum);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Comm_split(WORLD, 0, -rank, &backwards);
  sum = exchange(WORLD, 30, 1) + exchange(backwards, 10, 1) + unusual();
  for (long i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, in_thread, (void*)(10 + i));
  for (int i = 0; i < 2; ++i) {
    void* result;
    pthread_join(threads[i], &result);
    sum += (int)(long)result;
  }
  for (int step = 0; argc > 1 && step < 10 * strtol(argv[1], 0, 10); ++step)
    usleep(100000), MPI_Barrier(WORLD);
  MPI_Allreduce(&sum, &total, 1, MPI_INT, MPI_SUM, WORLD);  // @total
  if (rank == 0) printf("%d\n", total);
  return MPI_Finalize();
}
