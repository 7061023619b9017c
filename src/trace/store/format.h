// A store is one file: a Header, the args, the columns, the levels of blocks, the links and the
// catalog. It is a cache, so one of another version is simply built again.
//
// Events are numbered lane by lane. Each column has one field of every event.
#pragma once

#include <array>

#include "trace/model.h"

namespace sonde::trace {

enum Column : uint8_t { kStarts, kDurations, kValues, kLinks, kArgs, kLabels, kStates, kColumns };
constexpr std::array<size_t, kColumns> kColumnWidths = {8, 8, 8, 8, 8, 4, 1};

// A block of level n sums up 16^(n+1) consecutive events. A zoomed-out view reads only blocks.
constexpr int kFanOutBits = 4;
constexpr size_t kLevels = 8;

struct Block {
  int64_t start = kLatest;
  int64_t end = -kLatest;
  int64_t busy = 0;
  uint32_t label = 0;    // Of the event with the largest weight.
  float weight = -3e38;  // That event's duration, or a counter's value.

  void add(const Block& other) {
    start = std::min(start, other.start);
    end = std::max(end, other.end);
    accumulate(busy, other.busy);
    if (other.weight > weight) label = other.label;
    weight = std::max(weight, other.weight);
  }
};

Block block_of(int64_t start, int64_t duration, int64_t value, uint32_t label, bool is_counter);

// Sorted by link.
struct Link {
  uint64_t link = 0;
  uint64_t event = 0;
};

struct Header {
  std::array<char, 8> magic = {'s', 'o', 'n', 'd', 'e', 't', 'l', '1'};
  uint64_t events = 0;
  uint64_t link_count = 0;
  // The rest are offsets.
  std::array<uint64_t, kColumns> columns = {};
  std::array<uint64_t, kLevels> levels = {};
  uint64_t links = 0;
  uint64_t catalog = 0;
};

constexpr uint64_t block_count(uint64_t events, size_t level) {
  return events >> (kFanOutBits * (level + 1));
}

std::string encode(const Catalog& catalog);
// Absent if it is damaged, or names events past `events`.
std::optional<Catalog> decode(std::string_view text, uint64_t events);

}  // namespace sonde::trace
