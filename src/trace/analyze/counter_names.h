// What vendors' counters mean in the terms of counters.h.
#pragma once

#include <string_view>
#include <vector>

namespace sonde::trace {

struct Meaning {
  std::string_view source;
  std::string_view name;
  std::string_view key;
  double scale = 1;
  bool is_summed = false;  // With others of its key. Otherwise the largest stands for all.
};

struct Meanings {
  std::string_view core_kind;  // If the name tells.
  std::vector<Meaning> all;
};

Meanings meanings_of(std::string_view name);

// Whether it is one of the model's own keys.
bool is_neutral(std::string_view name);

}  // namespace sonde::trace
