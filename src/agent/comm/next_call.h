// Finds the job's own definitions of the functions that the recorder wraps or calls.
#pragma once

#include <atomic>
#include <cstdint>

namespace sonde::agent::comm {

using Word = uintptr_t;

// The definition that a call would have reached without sonde.
class NextCall {
 public:
  struct Target {
    void* function = nullptr;
    void* scope = nullptr;  // For dlsym.
    // The callers that get it: all, unless the library was loaded privately, as by Python.
    Word first = 0;
    Word last = ~Word{0};
    const void* library = nullptr;  // Where the MPI behind it is loaded.
    const Target* next = nullptr;
  };

  const Target& for_caller(const char* name, Word caller) {
    for (const Target* known = targets_; known != nullptr; known = known->next) {
      if (caller >= known->first && caller <= known->last) return *known;
    }
    return resolve(name, caller);
  }

 private:
  const Target& resolve(const char* name, Word caller);

  std::atomic<const Target*> targets_ = nullptr;
};

// Where the object that has this symbol is loaded.
const void* object_of(const void* symbol);

// Null if there is none but the recorder's own.
void* find_symbol(void* scope, const char* name, const char* version = nullptr);

}  // namespace sonde::agent::comm
