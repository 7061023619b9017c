// What the MPI jobs in C and C++ share.
#pragma once
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static inline void join_world(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static inline void say(const char* what, int number) {
  printf("rank %d: %s %d\n", rank, what, number);
  fflush(stdout);
}
