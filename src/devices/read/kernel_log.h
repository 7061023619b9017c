// What GPUs' drivers write to the kernel's log.
#pragma once

#include <map>

#include "base/file.h"
#include "devices/write/views.h"

namespace sonde::devices {

// As the samples have AMD's events, from the least to the most grave.
constexpr std::string_view kPageFault = "page fault";
constexpr std::string_view kWasReset = "reset";
constexpr std::string_view kUncorrectable = "uncorrectable error";

struct DriverLine {
  std::string bus;  // "0000:3b:00", without the function.
  int64_t xid = 0;
  std::string_view event;
};

// Of a line of /dev/kmsg; absent unless the kernel tells of a GPU's error in it.
std::optional<DriverLine> parse_driver_line(std::string_view line);

// From its making on. Where the log may not be read, as in most containers, it says nothing.
class KernelLog {
 public:
  KernelLog();

  // Gives each device the gravest that has been logged of it.
  void add_to(Devices& devices);

 private:
  void read_new_lines();

  Descriptor log_;
  std::map<std::string, DriverLine> gravest_;
};

}  // namespace sonde::devices
