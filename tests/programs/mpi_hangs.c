// Four ranks that hang, in the way that the argument names.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, value, large[1 << 20];

static void ring(int sent_tag, int sends) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Irecv(&value, 1, MPI_INT, (rank + 3) % 4, 7, WORLD, &requests[0]);
  if (sends) MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % 4, sent_tag, WORLD, &requests[1]);  // @send
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void) {
  MPI_Request requests[2];
  MPI_Recv_init(&value, 1, MPI_INT, (rank + 3) % 4, 7, WORLD, &requests[0]);
  MPI_Send_init(&rank, 1, MPI_INT, (rank + 1) % 4, 7, WORLD, &requests[1]);
  for (int step = 0; step < 40; ++step) {
    while (rank == 2 && step == 30) pause();  // @pause
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

static void pairs(void) {
  MPI_Comm pair;
  MPI_Comm_split(WORLD, rank / 2, rank, &pair);
  if (rank != 2) MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, pair);  // @pair
}

static void file(void) {
  MPI_File out;
  MPI_File_open(WORLD, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &out);
  if (rank != 2) MPI_File_write_at_all(out, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&out);  // @close
}

static void* receive(void* unused) {
  MPI_Recv(&value, 1, MPI_INT, 2, 7, WORLD, MPI_STATUS_IGNORE);
  return unused;
}

static void in_thread(void) {
  pthread_t thread;
  while (rank == 2) pause();  // @idle
  pthread_create(&thread, NULL, receive, NULL);
  pthread_join(thread, NULL);
}

static void never_return(int number) {
  while (number && pause()) continue;
}

// Rank 2 hands out work, and forgets to tell rank 3 to stop.
static void farm(void) {
  for (int to = 0; rank == 2 && to < 4; ++to) {
    if (to == 2) continue;
    MPI_Send(&value, 1, MPI_INT, to, 1, WORLD);
    MPI_Recv(&value, 1, MPI_INT, to, 2, WORLD, MPI_STATUS_IGNORE);
    if (to != 3) MPI_Send(&value, 1, MPI_INT, to, 99, WORLD);
  }
  for (MPI_Status status = {0}; rank != 2;) {
    MPI_Recv(&value, 1, MPI_INT, 2, MPI_ANY_TAG, WORLD, &status);
    if (status.MPI_TAG == 99) break;
    MPI_Send(&value, 1, MPI_INT, 2, 2, WORLD);
  }
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  MPI_Init_thread(&argc, &argv, strcmp(way, "thread") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                  &value);
  MPI_Comm_rank(WORLD, &rank);
  if (!strcmp(way, "farm")) farm();
  for (int step = 0; step < 20 && strcmp(way, "farm") != 0; ++step) ring(7, 1);
  MPI_Barrier(WORLD);
  if (rank == 0) puts("ready"), fflush(stdout);
  if (!strcmp(way, "tag")) ring(rank == 2 ? 8 : 7, 1);
  if (!strcmp(way, "unsent")) ring(7, rank != 2);
  if (!strcmp(way, "persistent")) persistent();
  if (!strcmp(way, "pairs")) pairs();
  if (!strcmp(way, "file")) file();
  if (!strcmp(way, "thread")) in_thread();
  if (!strcmp(way, "root")) MPI_Bcast(large, 1 << 20, MPI_INT, rank == 2 ? 2 : 0, WORLD);  // @root
  if (!strcmp(way, "ring"))
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % 4, 0, WORLD, MPI_STATUS_IGNORE);  // @ring
  if (!strcmp(way, "handler") && rank == 2)
    signal(SIGSEGV, never_return), *(volatile int*)8 = 0;  // @fault
  MPI_Barrier(WORLD);
  return MPI_Finalize();
}
