// A timeline, mapped from its file. Thread-safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "base/file.h"
#include "trace/store/format.h"

namespace sonde::trace {

class Store {
 public:
  // Null if it is damaged or of another version.
  static std::unique_ptr<Store> open(Blob content);

  const Catalog& catalog() const { return catalog_; }
  uint64_t size() const { return header_.events; }

  int64_t start(uint64_t i) const { return field<int64_t>(kStarts, i); }
  int64_t duration(uint64_t i) const { return field<int64_t>(kDurations, i); }
  int64_t value(uint64_t i) const { return field<int64_t>(kValues, i); }
  uint64_t link(uint64_t i) const { return field<uint64_t>(kLinks, i); }
  State state(uint64_t i) const { return std::min(field<State>(kStates, i), State::untimed); }
  uint32_t label_number(uint64_t i) const {
    return std::min<size_t>(field<uint32_t>(kLabels, i), catalog_.labels.size() - 1);
  }
  const Label& label(uint64_t i) const { return catalog_.labels[label_number(i)]; }
  // Valid JSON; empty if it has none.
  std::string args(uint64_t i) const;
  std::string_view raw_args(uint64_t i) const;  // As the file had them.

  struct Place {
    Lane lane;
    uint32_t track = 0;
    uint32_t depth = 0;
  };
  const Place& place(uint64_t i) const;
  const Track& track(uint64_t i) const { return catalog_.tracks[place(i).track]; }

  std::span<const Link> links() const;
  // All events with this one's link, itself included.
  std::span<const Link> linked(uint64_t i) const;
  // The host's event that launched this one.
  std::optional<uint64_t> launcher(std::span<const Link> linked) const;

  // The first event of the lane that does not end before `time`, or the lane's end.
  uint64_t first_from(Lane lane, int64_t time) const;

  // Calls take(block, first, count), in order, for what the lane has between `from` and `to`.
  // Events are merged into one block only if it spans no more than `resolution`.
  using Take = std::function<void(const Block&, uint64_t first, uint64_t count)>;
  void scan(Lane lane, int64_t from, int64_t to, int64_t resolution, const Take& take) const;

  // Releases the mapped pages now and then, since they count as the process's memory. A long loop
  // calls this for each event.
  void limit_memory(uint64_t& steps) const {
    if (++steps % (1 << 18) == 0) release_pages(content_.bytes);
  }

 private:
  struct BlockScan;

  template <typename T>
  T field(Column column, uint64_t i) const {
    return reinterpret_cast<const T*>(content_.bytes.data() + header_.columns[column])[i];
  }
  void descend(const BlockScan& scan, size_t height, uint64_t number) const;

  Blob content_;
  Header header_;
  Catalog catalog_;
  std::vector<Place> places_;
};

}  // namespace sonde::trace
