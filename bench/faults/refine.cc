// On the one rank that refines its mesh, a method takes the mutex that its caller holds.
#include <mutex>

#include "world.h"

class Mesh {
 public:
  int Cells() {
    std::lock_guard lock(mutex_);  // @again
    return cells_;
  }
  void Refine() {
    std::lock_guard lock(mutex_);
    cells_ = 4 * Cells();  // @again
  }

 private:
  std::mutex mutex_;
  int cells_ = 64;
};

int main() {
  join_world();
  Mesh mesh;
  for (int step = 0; step < 4; ++step) {
    say("step", step);
    if (rank == 2 && step == 2) mesh.Refine();
    int cells = mesh.Cells();
    MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
