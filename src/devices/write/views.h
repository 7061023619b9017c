// What `sonde smi` shows to people, in stc-smi's layouts. What is unknown is N/A.
#pragma once

#include <deque>
#include <map>

#include "devices/model.h"

namespace sonde::devices {

using Devices = std::vector<Device>;

// "36.6C", or "N/A".
std::string figure(Reading value, int decimals = 0, std::string_view unit = "");

std::string summary_text(const Devices& devices, std::string_view version);
std::string list_text(const Devices& devices);

// With none of these, everything.
struct QueryParts {
  std::optional<int64_t> cluster;
  bool pci = false;
  bool tasks = false;
};

std::string query_text(const Devices& devices, const QueryParts& parts);

std::string voltage_text(const Device& device);
std::string frequency_text(const Device& device);
std::string temperature_text(const Device& device);

// Each device's recent use, memory, temperature and power as graphs.
class History {
 public:
  void add(const Devices& devices);
  std::string text(size_t columns) const;

 private:
  std::map<int64_t, std::deque<Device>> samples_;
};

}  // namespace sonde::devices
