// Devices for programs to read.
#pragma once

#include "devices/write/views.h"

namespace sonde::devices {

// As stc-smi's --query-npu and nvidia-smi's --query-gpu.
class CsvQuery {
 public:
  // Throws UsageError, listing what it knows.
  CsvQuery(std::string_view fields, std::string_view format);

  std::string header() const;
  std::string rows(const Devices& devices) const;

 private:
  std::vector<std::pair<std::string, size_t>> fields_;  // As the user named it, and its number.
  bool has_header_ = true;
  bool has_units_ = true;
};

std::string prometheus_text(const Devices& devices);
std::string devices_json(const Devices& devices, const std::vector<std::string>& warnings);

}  // namespace sonde::devices
