#pragma once

#include <sys/utsname.h>

#include <chrono>
#include <cstdint>
#include <string>

namespace sonde {

inline std::string host_name() {
  utsname system = {};
  uname(&system);
  return system.nodename;
}

inline int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace sonde
