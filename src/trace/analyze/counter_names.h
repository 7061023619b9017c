// What vendors' counters mean in the terms of counters.h.
#pragma once

#include <string_view>
#include <vector>

namespace sonde::trace {

struct CounterMapping {
  std::string_view source;
  std::string_view name;
  std::string_view key;
  double scale = 1;
  bool is_summed = false;  // Counters with one key are added up; otherwise the largest is used.
};

struct CounterMappings {
  std::string_view core_kind;  // Empty unless the name implies one.
  std::vector<CounterMapping> all;
};

CounterMappings mappings_of(std::string_view name);

// Whether the name is already a key of counters.h, and so needs no mapping.
bool is_model_key(std::string_view name);

}  // namespace sonde::trace
