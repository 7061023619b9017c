// Which counters each of stc-prof's tables has.
#pragma once

#include <string>
#include <vector>

namespace sonde::trace {

using Units = std::vector<std::string_view>;

struct DetailColumn {
  std::string_view heading;  // "{}" is replaced by TIME, INST or CYCLE, by the unit.
  std::string_view quantity;
  Units units;
  bool is_optional = false;  // stc-prof lacks it, so it is shown only if measured.
};

struct DetailLayout {
  std::string_view module;
  std::vector<DetailColumn> columns;
  bool is_per_core = true;
};

// `modules` has commas between the names. Throws UsageError.
std::vector<const DetailLayout*> choose_layouts(const std::string& modules);

}  // namespace sonde::trace
