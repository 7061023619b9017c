// One line of /proc/<pid>/maps. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace sonde {

enum Access : uint8_t { kRead = 1, kWrite = 2, kExecute = 4, kAccessUnknown = 8 };

struct MapsLine {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint8_t access = 0;
  bool deleted = false;
  std::string_view path;  // Without the " (deleted)" marker.
};

// Removes the kernel's marker from the end of a path; false if there is none.
inline bool take_deleted_marker(std::string_view& path) {
  constexpr std::string_view kMarker = " (deleted)";
  if (!path.ends_with(kMarker)) return false;
  path.remove_suffix(kMarker.size());
  return true;
}

// The heap, a stack, or what an allocator has mapped.
inline bool is_anonymous_data(uint8_t access, std::string_view path) {
  return (access & kRead) != 0 &&
         (path.empty() || path == "[heap]" || path == "[stack]" || path.starts_with("[anon:"));
}

inline bool parse_maps_line(std::string_view text, MapsLine& line) {
  const char* at = text.begin();
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto word = [&] {
    const std::string_view found(at, std::find_if(at, text.end(), is_blank));
    at = std::find_if_not(found.end(), text.end(), is_blank);
    return found;
  };
  const auto hex = [](const char* first, const char* last, uint64_t& value) {
    return first != last && std::from_chars(first, last, value, 16).ptr == last;
  };
  const std::string_view range = word();
  const std::string_view access = word();
  const std::string_view offset = word();
  const char* dash = std::find(range.begin(), range.end(), '-');
  if (dash == range.end() || access.size() != 4 || !hex(range.begin(), dash, line.start) ||
      !hex(dash + 1, range.end(), line.end) || !hex(offset.begin(), offset.end(), line.offset)) {
    return false;
  }
  word();  // The device.
  word();  // The inode.
  line.access = (access[0] != '-' ? kRead : 0) | (access[1] != '-' ? kWrite : 0) |
                (access[2] != '-' ? kExecute : 0);
  line.path = {at, text.end()};
  line.deleted = take_deleted_marker(line.path);
  return line.start < line.end;
}

}  // namespace sonde
