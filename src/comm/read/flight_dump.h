// Reads the dumps of PyTorch's and torch_npu's flight recorders, as pickles or JSON.
#pragma once

#include "comm/model.h"

namespace sonde::comm {

constexpr size_t kLargestFlight = size_t{256} << 20;

// Whether a file that starts with `head` is a pickle or a JSON object.
bool may_be_flight(std::string_view head);

// Whether it also has one of the keys that a dump starts with.
bool looks_like_flight(std::string_view head);

// A dump's rank is only in its name, as the number at its end.
std::optional<int64_t> rank_in_name(std::string_view path);

// Absent if the data is something else. Throws Error at damage.
std::optional<Flight> parse_flight(const std::string& path, std::string_view content,
                                   std::optional<int64_t> rank);

}  // namespace sonde::comm
