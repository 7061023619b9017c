// Eleven frames are dealt to four ranks; the one with fewer finalizes while the others reduce.
#include "world.h"

int main(void) {
  join_world();
  for (int frame = rank; frame < 11; frame += size) {  // @early
    double brightest = frame;
    say("frame", frame);
    MPI_Allreduce(MPI_IN_PLACE, &brightest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Finalize();  // @early
}
