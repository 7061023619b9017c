#pragma once

#include <cstddef>
#include <functional>

namespace sonde {

// The CPUs that this process may use, capped so that a shared login node is not flooded.
size_t worker_count();

// Calls work(0) to work(count - 1), started in that order, on up to worker_count() threads.
// Rethrows the first exception once all threads have stopped.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

// The same for items too small to hand out singly: calls work(first, last) for slices of `size`.
void parallel_slices(size_t count, size_t size, const std::function<void(size_t, size_t)>& work);

}  // namespace sonde
