#include "trace/store/store.h"

#include <ranges>

#include "trace/json_cursor.h"

namespace sonde::trace {

std::unique_ptr<Store> Store::open(Blob content) {
  const auto header = Cursor(content.bytes).read<Header>();
  const uint64_t size = content.bytes.size();
  const auto has = [&](uint64_t offset, uint64_t count, size_t width) {
    return offset % 8 == 0 && count <= size && fits(offset, count * width, size);
  };
  bool is_valid = size > sizeof header && header.magic == Header().magic && header.catalog < size &&
                  has(header.links, header.link_count, sizeof(Link));
  for (size_t i = 0; i < kColumns; ++i)
    is_valid &= has(header.columns[i], header.events, kColumnWidths[i]);
  for (size_t i = 0; i < kLevels; ++i)
    is_valid &= has(header.levels[i], block_count(header.events, i), sizeof(Block));
  std::optional<Catalog> catalog =
      is_valid ? decode(as_text(content.bytes.subspan(header.catalog)), header.events)
               : std::nullopt;
  if (!catalog) return nullptr;
  auto store = std::make_unique<Store>();
  store->content_ = std::move(content);
  store->header_ = header;
  store->catalog_ = std::move(*catalog);
  for (uint32_t track = 0; track < store->catalog_.tracks.size(); ++track) {
    uint32_t depth = 0;
    for (const Lane& lane : store->catalog_.tracks[track].lanes)
      store->places_.push_back({lane, track, depth++});
  }
  return store;
}

std::string_view Store::raw_args(uint64_t i) const {
  const auto offset = field<uint64_t>(kArgs, i);
  Cursor cursor(content_.bytes, offset);
  return offset == 0 ? "" : as_text(cursor.bytes(cursor.u32()));
}

std::string Store::args(uint64_t i) const {
  const std::string_view raw = raw_args(i);
  return raw.empty() ? "" : repaired_json(raw);
}

const Store::Place& Store::place(uint64_t i) const {
  const auto found =
      std::ranges::upper_bound(places_, i, {}, [](const Place& p) { return p.lane.last; });
  return found == places_.end() ? places_.back() : *found;
}

std::span<const Link> Store::links() const {
  return {reinterpret_cast<const Link*>(content_.bytes.data() + header_.links), header_.link_count};
}

std::span<const Link> Store::linked(uint64_t i) const {
  const auto found = std::ranges::equal_range(links(), link(i), {}, &Link::link);
  return {found.begin(), found.end()};
}

// A runtime call may enclose a driver call with the same link. The outer one is the launcher.
std::optional<uint64_t> Store::launcher(std::span<const Link> linked) const {
  std::optional<uint64_t> found;
  for (const Link& entry : linked) {
    if (entry.event >= size() || catalog_.processes[track(entry.event).process].is_device) continue;
    if (!found || start(entry.event) < start(*found)) found = entry.event;
  }
  return found;
}

uint64_t Store::first_from(Lane lane, int64_t time) const {
  const auto numbers = std::views::iota(lane.first, lane.last);
  return *std::ranges::partition_point(numbers,
                                       [&](uint64_t i) { return start(i) + duration(i) < time; });
}

struct Store::BlockScan {
  Lane lane;
  int64_t from;
  int64_t to;
  int64_t resolution;
  bool is_counter;
  const Take& take;
};

// Height 0 is a single event.
void Store::descend(const BlockScan& scan, size_t height, uint64_t number) const {
  const size_t bits = kFanOutBits * height;
  const uint64_t first = number << bits;
  const uint64_t last = (number + 1) << bits;
  if (last <= scan.lane.first || first >= scan.lane.last) return;
  if (first >= scan.lane.first && last <= scan.lane.last) {
    const Block block =
        height == 0 ? block_of(start(first), duration(first), scan.is_counter ? value(first) : 0,
                               label_number(first), scan.is_counter)
                    : reinterpret_cast<const Block*>(content_.bytes.data() +
                                                     header_.levels[height - 1])[number];
    if (block.end < scan.from || block.start > scan.to) return;
    if (height == 0 || block.end - block.start <= scan.resolution)
      return scan.take(block, first, last - first);
  }
  for (uint64_t i = 0; i < 1 << kFanOutBits; ++i)
    descend(scan, height - 1, number << kFanOutBits | i);
}

void Store::scan(Lane lane, int64_t from, int64_t to, int64_t resolution, const Take& take) const {
  const BlockScan scan{lane, from, to, resolution, track(lane.first).is_counter, take};
  for (uint64_t top = 0; top <= block_count(size(), kLevels - 1); ++top)
    descend(scan, kLevels, top);
}

}  // namespace sonde::trace
