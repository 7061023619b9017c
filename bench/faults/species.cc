// Rank 0 catches and prints an exception. Later, rank 1 does not catch one.
#include <filesystem>
#include <optional>

#include "world.h"

std::optional<double> Mass(int species) {
  return species == 7 ? std::nullopt : std::optional(1.0 + species);
}

int main() {
  join_world();
  try {
    if (rank == 0) std::filesystem::rename("old.restart", "older.restart");
  } catch (const std::exception& error) {
    fprintf(stderr, "Error: %s\n", error.what());
  }
  for (int step = 0; step < 4; ++step) {
    double mass = Mass(step * size + rank).value();  // @value
    MPI_Allreduce(MPI_IN_PLACE, &mass, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
