// Samples the node's devices during a run. It is a process of its own, so that a vendor's library
// that crashes or hangs cannot take the job or its report along.
#pragma once

#include <chrono>
#include <string>

#include "base/file.h"

namespace sonde::launch {

class DeviceSampler {
 public:
  // A failure is only a warning.
  DeviceSampler(const std::string& folder, double interval_s);
  DeviceSampler(const DeviceSampler&) = delete;
  ~DeviceSampler();

  // Asks for one more sample, and waits briefly for it.
  void sample_now() const;

 private:
  Descriptor line_;
  pid_t pid_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// The other side. A byte on stdin asks for a sample, a byte on stdout says that it is written.
void sample_devices(const std::string& path, std::chrono::duration<double> interval);

}  // namespace sonde::launch
