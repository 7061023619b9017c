// Alarms on temperature and voltage. They are sonde's own, so they work for every vendor.
#pragma once

#include <set>

#include "devices/write/views.h"

namespace sonde::devices {

struct Alarms {
  bool is_enabled = true;
  Reading temperature;
  Reading voltage_base;  // Each voltage must be from the base to the base plus the offset.
  Reading voltage_offset;
  std::vector<std::string> command;
};

// The current settings last as long as the cache does. Without them, the saved ones hold.
enum class Shelf : uint8_t { current, saved };

// Both throw Error.
Alarms load_alarms(int64_t index);
void store_alarms(int64_t index, const Alarms& alarms, Shelf shelf);

std::string alarms_text(int64_t index, const Alarms& alarms);

class Monitor {
 public:
  // Whether any alarm is set for it.
  static bool watches(int64_t index);

  // Runs the user's command for each alarm that has newly begun, and returns a line for each.
  std::string check(const Devices& devices);

  bool has_rung() const { return has_rung_; }

 private:
  std::set<std::pair<int64_t, std::string>> ringing_;
  bool has_rung_ = false;
};

}  // namespace sonde::devices
