#include "dwarf/variables/frame.h"

namespace sonde::dwarf {

Storage::Storage(std::vector<Cell> cells)
    : cells_(std::make_shared<const std::vector<Cell>>(std::move(cells))) {}

Storage::Storage(Bytes bytes) {
  std::vector<Cell> cells;
  for (const uint8_t byte : bytes) cells.push_back({byte});
  *this = Storage(std::move(cells));
}

Storage Storage::pointing_to(Storage target) {
  Storage pointer;
  pointer.pointee_ = std::make_shared<const Storage>(std::move(target));
  return pointer;
}

std::optional<uint64_t> Storage::address() const {
  return memory_ != nullptr ? std::optional(offset_) : std::nullopt;
}

Storage Storage::operator+(uint64_t offset) const {
  Storage moved = *this;
  moved.offset_ += offset;
  if (offset != 0) moved.pointee_.reset();
  return moved;
}

Gap Storage::read(std::span<uint8_t> bytes) const {
  if (gap_ != Gap::none) return gap_;
  if (memory_ != nullptr) return memory_->read(offset_, bytes) ? Gap::none : Gap::not_recorded;
  if (!fits(offset_, bytes.size(), cells_->size())) return Gap::optimized_out;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const Cell& cell = (*cells_)[offset_ + i];
    if (!cell) return cell.gap;
    bytes[i] = cell.value;
  }
  return Gap::none;
}

Known<uint64_t> Storage::number(uint64_t size) const {
  std::array<uint8_t, 8> bytes = {};
  const Gap gap = read(std::span(bytes).first(std::min<uint64_t>(size, bytes.size())));
  return {Cursor(bytes).u64(), gap};
}

}  // namespace sonde::dwarf
