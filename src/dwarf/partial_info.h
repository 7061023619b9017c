// A large, compressed .debug_info of which only the units that a first lookup needs are kept.
// All of it must be inflated, but touching that much new memory costs half as much again.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "base/file.h"
#include "base/split_inflate.h"
#include "dwarf/aranges.h"

namespace sonde::dwarf {

class PartialInfo {
 public:
  // Keeps the units that hold `addresses`, those that are not listed, and every header. Without
  // addresses it keeps all. Null if the stream is damaged, or could not be followed.
  static std::shared_ptr<PartialInfo> inflate(ZlibStream stream, const UnitRanges& listed,
                                              std::span<const uint64_t> addresses);

  PartialInfo(ZlibStream stream, const UnitRanges& listed, std::span<const uint64_t> addresses);

  Bytes bytes() const { return buffer_->bytes; }

  // If the unit was left out, inflates the stream again for all such units. Thread-safe. The
  // image that the stream came from must still be open.
  void require(uint64_t unit_offset);

 private:
  struct ListedUnit {
    uint64_t offset = 0;
    bool is_wanted = true;
    std::atomic<uint64_t> gap_end = 0;  // Not 0 once its entries are being left out.
  };

  bool choose_units(const UnitRanges& listed, std::span<const uint64_t> addresses);
  std::optional<uint64_t> locate(Bytes chunk) const;
  std::span<ListedUnit> units_around(Range range);
  void keep_wanted(uint64_t offset, Bytes chunk);
  void fill_gaps(uint64_t offset, Bytes chunk);
  bool inflate_with(void (PartialInfo::*place)(uint64_t, Bytes));

  ZlibStream stream_;
  std::vector<ListedUnit> units_;
  std::unordered_multimap<uint64_t, size_t> unit_by_size_;
  std::optional<Buffer> buffer_;
  std::once_flag filled_;
};

}  // namespace sonde::dwarf
