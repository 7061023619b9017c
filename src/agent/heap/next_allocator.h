// The functions that the wrappers pass their calls on to: libc's, or another allocator's.
#pragma once

#include <atomic>
#include <cstddef>

namespace sonde::agent::heap {

struct Allocator {
  void* (*malloc)(size_t);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  void (*free)(void*);
  int (*posix_memalign)(void**, size_t, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  void* (*memalign)(size_t, size_t);
  void* (*valloc)(size_t);
  void* (*mmap)(void*, size_t, int, int, int, long);
  int (*munmap)(void*, size_t);
  void* (*mremap)(void*, size_t, size_t, int, ...);
};

inline constinit Allocator next = {};
inline constinit std::atomic<bool> has_next;

// Fills in `next`. False inside the lookup itself, which may allocate.
bool look_up_next();

inline bool find_next() { return has_next.load(std::memory_order_acquire) || look_up_next(); }

// Serves the lookup's own allocations. They are zeroed, and are never given back.
constexpr size_t kEarlySize = 16384;
alignas(16) inline constinit char early_memory[kEarlySize] = {};
void* allocate_early(size_t size);

inline bool is_early(const void* block) {
  return reinterpret_cast<size_t>(block) - reinterpret_cast<size_t>(early_memory) < kEarlySize;
}

// Whether the program's malloc is not libc's.
bool has_other_allocator();

// Whether the code is in the library of another allocator, whose mappings are counted as the blocks
// that it hands out.
bool is_in_other_allocator(const void* code);

}  // namespace sonde::agent::heap
