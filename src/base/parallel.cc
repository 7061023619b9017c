#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace sonde {

size_t worker_count() {
  constexpr int kMostWorkers = 16;
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return kMostWorkers;
  return std::clamp(CPU_COUNT(&cpus), 1, kMostWorkers);
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t item = next++; item < count; item = next++) work(item);
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> helpers;
  const size_t workers = count > 1 ? std::min(count, worker_count()) : 1;
  while (helpers.size() + 1 < workers) {
    try {
      helpers.emplace_back(drain);
    } catch (const std::system_error&) {
      break;  // A container's thread limit makes the work slower, not impossible.
    }
  }
  drain();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

void parallel_slices(size_t count, size_t size, const std::function<void(size_t, size_t)>& work) {
  parallel_for((count + size - 1) / size,
               [&](size_t slice) { work(slice * size, std::min(count, (slice + 1) * size)); });
}

}  // namespace sonde
