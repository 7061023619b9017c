// For the few libc functions that the agent wraps; exports.map lists them.
#pragma once

#include <dlfcn.h>

#include <atomic>

#define SONDE_EXPORT extern "C" [[gnu::visibility("default")]]

namespace sonde::agent {

// The next definition of a wrapped function. The agent's start resolves those that handlers may
// call, but another library's constructor can come first.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* name) noexcept : name_(name) {}

  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

// Set once the agent has a run folder. Until then the wrappers only pass calls on.
inline std::atomic<bool> is_active = false;

}  // namespace sonde::agent
