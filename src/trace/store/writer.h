// Writes the columns, blocks and links of a store from its events, given in their final order.
#pragma once

#include "trace/store/external_sorter.h"
#include "trace/store/format.h"

namespace sonde::trace {

class StoreWriter {
 public:
  // It leaves room, from `offset` on, for `most_events`.
  StoreWriter(const TempFile& file, const std::string& folder, uint64_t offset,
              uint64_t most_events);

  void append(const Event& event, bool is_counter);
  uint64_t size() const { return header_.events; }
  void finish(const Catalog& catalog);

 private:
  struct ByLink {
    bool operator()(const Link& a, const Link& b) const { return a.link < b.link; }
  };

  const TempFile& file_;
  Header header_;
  std::vector<Appender> columns_;
  std::vector<Appender> levels_;
  std::array<Block, kLevels + 1> blocks_;
  ExternalSorter<Link, ByLink> links_;
};

}  // namespace sonde::trace
