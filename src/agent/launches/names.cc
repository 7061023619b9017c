#include "agent/launches/names.h"

#include <cstring>

#include "agent/comm/lock.h"
#include "agent/comm/word_map.h"

namespace sonde::agent::launches {
namespace {

pthread_mutex_t names_mutex = PTHREAD_MUTEX_INITIALIZER;
comm::WordMap<const char*> by_handle;
comm::WordMap<const char*> copies;  // By their hash. They are never freed.

// A fork may have caught another thread in the middle of a change.
void mend_in_child() {
  if (pthread_mutex_trylock(&names_mutex) != 0) by_handle = copies = {};
  pthread_mutex_init(&names_mutex, nullptr);
}

void set_name(uintptr_t handle, const char* name) {
  static bool follows_forks = false;
  follows_forks = follows_forks || pthread_atfork(nullptr, nullptr, mend_in_child) == 0;
  by_handle.set(handle, name);
}

const char* copy_of(const char* name) {
  uint64_t hash = 1;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = comm::mixed(hash, *letter);
  if (const char** known = copies.find(hash)) return *known;
  const char* copy = strdup(name);
  copies.set(hash, copy);
  return copy;
}

}  // namespace

void name_kernel(uintptr_t handle, const char* name) {
  const comm::Lock lock(names_mutex);
  set_name(handle, name);
}

void name_kernel_by_copy(uintptr_t handle, const char* name) {
  const comm::Lock lock(names_mutex);
  set_name(handle, name != nullptr ? copy_of(name) : nullptr);
}

const char* kernel_name(uintptr_t handle) {
  const comm::Lock lock(names_mutex);
  const char** known = by_handle.find(handle);
  return known != nullptr ? *known : nullptr;
}

}  // namespace sonde::agent::launches
