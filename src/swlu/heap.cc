// The library's own calls of these functions are linked to here. In the child that names a stack,
// the program's heap may be corrupt or locked.
#include <pthread.h>

#include <climits>
#include <cstdlib>

#include "agent/system.h"
#include "swlu/api.h"

namespace {

bool avoids_heap = false;

void* allocate(size_t size) {
  constexpr size_t kChunk = size_t{16} << 20;
  static uint8_t* next = nullptr;
  static size_t left = 0;
  const size_t needed = sonde::align_up(size, 16) + 16;
  if (needed < size) return nullptr;
  if (needed > left) {
    next = static_cast<uint8_t*>(sonde::agent::map_memory(std::max(needed, kChunk)));
    left = next != nullptr ? std::max(needed, kChunk) : 0;
  }
  if (next == nullptr) return nullptr;
  std::memcpy(next, &size, sizeof size);
  left -= needed;
  next += needed;
  return next - needed + 16;
}

}  // namespace

void sonde::api::avoid_heap() { avoids_heap = true; }

extern "C" {

decltype(malloc) __real_malloc;
decltype(calloc) __real_calloc;
decltype(realloc) __real_realloc;
decltype(free) __real_free;
decltype(realpath) __real_realpath;
decltype(pthread_create) __real_pthread_create;

void* __wrap_malloc(size_t size) { return avoids_heap ? allocate(size) : __real_malloc(size); }

void* __wrap_calloc(size_t count, size_t size) {
  return avoids_heap ? allocate(count * size) : __real_calloc(count, size);
}

void* __wrap_realloc(void* old, size_t size) {
  if (!avoids_heap) return __real_realloc(old, size);
  void* fresh = allocate(size);
  if (fresh != nullptr && old != nullptr)
    std::memcpy(fresh, old, std::min(size, static_cast<size_t*>(old)[-2]));
  return fresh;
}

void __wrap_free(void* block) {
  if (!avoids_heap) __real_free(block);
}

char* __wrap_realpath(const char* path, char* result) {
  return __real_realpath(
      path, avoids_heap && result == nullptr ? static_cast<char*>(allocate(PATH_MAX)) : result);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*routine)(void*), void* argument) {
  return avoids_heap ? EAGAIN : __real_pthread_create(thread, attributes, routine, argument);
}

// A job asks no debuginfod server, and a static link would warn of dlopen.
void* __wrap_dlopen(const char* /*name*/, int /*flags*/) { return nullptr; }
}
