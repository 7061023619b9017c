#include "dwarf/partial_info.h"

#include "base/error.h"

namespace sonde::dwarf {
namespace {

constexpr uint64_t kLongestHeader = 40;

// The size of the 32-bit unit whose header may be there, or 0.
uint64_t unit_size_at(Bytes chunk, uint64_t offset) {
  Cursor cursor(chunk, offset);
  const uint64_t length = cursor.u32();
  const uint16_t version = cursor.u16();
  return cursor.ok() && version >= 2 && version <= 5 && length < 0xfffffff0 ? length + 4 : 0;
}

}  // namespace

std::shared_ptr<PartialInfo> PartialInfo::inflate(ZlibStream stream, const UnitRanges& listed,
                                                  std::span<const uint64_t> addresses) {
  const auto info = std::make_shared<PartialInfo>(std::move(stream), listed, addresses);
  return info->inflate_with(&PartialInfo::keep_wanted) ? info : nullptr;
}

PartialInfo::PartialInfo(ZlibStream stream, const UnitRanges& listed,
                         std::span<const uint64_t> addresses)
    : stream_(std::move(stream)),
      units_(std::distance(listed.begin(), listed.lower_bound(stream_.size))) {
  for (auto entry = listed.begin(); ListedUnit & unit : units_) unit.offset = entry++->first;
  for (size_t i = 0; i + 1 < units_.size(); ++i)
    unit_by_size_.emplace(units_[i + 1].offset - units_[i].offset, i);
  buffer_.emplace(stream_.size,
                  choose_units(listed, addresses) ? Buffer::Use::sparse : Buffer::Use::dense);
}

// False if all are kept: where most are wanted, the rest is likely to be asked for next.
bool PartialInfo::choose_units(const UnitRanges& listed, std::span<const uint64_t> addresses) {
  std::vector<uint64_t> sorted(addresses.begin(), addresses.end());
  std::ranges::sort(sorted);
  const auto has_address = [&](Range range) {
    const auto next = std::ranges::lower_bound(sorted, range.begin);
    return next != sorted.end() && range.contains(*next);
  };
  std::vector<ListedUnit*> others;
  for (ListedUnit& unit : units_) {
    if (std::ranges::none_of(listed.at(unit.offset), has_address)) others.push_back(&unit);
  }
  if (addresses.empty() || others.size() <= units_.size() / 2) return false;
  for (ListedUnit* unit : others) unit->is_wanted = false;
  return true;
}

// Two units in a row, with the sizes of two listed ones, tell where in the section a chunk is.
std::optional<uint64_t> PartialInfo::locate(Bytes chunk) const {
  for (uint64_t at = 0; at < chunk.size() && !unit_by_size_.empty(); ++at) {
    const uint64_t size = unit_size_at(chunk, at);
    const auto unit = size != 0 ? unit_by_size_.find(size) : unit_by_size_.end();
    if (unit == unit_by_size_.end()) continue;
    if (const auto twin = std::next(unit); twin != unit_by_size_.end() && twin->first == size)
      continue;
    const auto row = std::span(units_).subspan(unit->second);
    if (row.size() > 2 && row[0].offset >= at &&
        unit_size_at(chunk, at + size) == row[2].offset - row[1].offset)
      return row[0].offset - at;
  }
  return std::nullopt;
}

std::span<PartialInfo::ListedUnit> PartialInfo::units_around(Range range) {
  const auto next = std::ranges::upper_bound(units_, range.begin, {}, &ListedUnit::offset);
  return {next - (next != units_.begin() ? 1 : 0),
          std::ranges::lower_bound(next, units_.end(), range.end, {}, &ListedUnit::offset)};
}

// Chunks come in any order. One that comes before its unit's header is just kept.
void PartialInfo::keep_wanted(uint64_t offset, Bytes chunk) {
  const uint64_t end = offset + chunk.size();
  uint64_t from = offset;
  const auto keep_until = [&](uint64_t until) {
    if (from < until) std::memcpy(&buffer_->bytes[from], &chunk[from - offset], until - from);
  };
  for (ListedUnit& unit : units_around({offset, end})) {
    if (unit.is_wanted) continue;
    if (unit.offset >= offset) {
      const uint64_t size = unit_size_at(chunk, unit.offset - offset);
      const uint64_t limit = &unit == &units_.back() ? stream_.size : (&unit)[1].offset;
      if (size > kLongestHeader && unit.offset + size <= limit) unit.gap_end = unit.offset + size;
    }
    if (const uint64_t gap_end = unit.gap_end; gap_end > from) {
      keep_until(std::min(end, unit.offset + kLongestHeader));
      from = gap_end;
    }
  }
  keep_until(end);
}

// Other threads may be reading what was kept.
void PartialInfo::fill_gaps(uint64_t offset, Bytes chunk) {
  const uint64_t end = offset + chunk.size();
  for (const ListedUnit& unit : units_around({offset, end})) {
    const uint64_t from = std::max(offset, unit.offset + kLongestHeader);
    const uint64_t until = std::min(end, unit.gap_end.load());
    if (from < until) std::memcpy(&buffer_->bytes[from], &chunk[from - offset], until - from);
  }
}

bool PartialInfo::inflate_with(void (PartialInfo::*place)(uint64_t, Bytes)) {
  return inflate_in_pieces(
      stream_, {std::bind_front(place, this), std::bind_front(&PartialInfo::locate, this)});
}

void PartialInfo::require(uint64_t unit_offset) {
  const auto unit = std::ranges::lower_bound(units_, unit_offset, {}, &ListedUnit::offset);
  if (unit == units_.end() || unit->offset != unit_offset || unit->gap_end == 0) return;
  std::call_once(filled_, [this] {
    if (!inflate_with(&PartialInfo::fill_gaps)) fail("a debug file has changed while it was read");
  });
}

}  // namespace sonde::dwarf
