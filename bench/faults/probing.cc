// One rank's hash table is full, so its search for a free slot never ends.
#include <vector>

#include "world.h"

__attribute__((noinline)) void Insert(volatile int* slots, unsigned count, int key) {
  unsigned at = key % count;
  while (slots[at] != 0) at = (at + 1) % count;  // @probe
  slots[at] = key;
}

int main() {
  join_world();
  std::vector<int> slots(16);
  for (int round = 0; round < 3; ++round) {
    say("round", round);
    for (int i = 0; i < (rank == 0 ? 6 : 4); ++i) Insert(slots.data(), slots.size(), 1 + 7 * i);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
