// What the parts of sonde/sonde.h share.
#pragma once

#include <sonde/sonde.h>

#include <exception>

namespace sonde::api {

void set_error(const char* message);

// No exception may reach the C caller. Returns `failure` instead.
template <typename Result, typename Work>
Result guarded(Result failure, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    set_error(error.what());
    return failure;
  }
}

// From now on this process allocates only from fresh pages, and starts no thread.
void avoid_heap();

}  // namespace sonde::api
