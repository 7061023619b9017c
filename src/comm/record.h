// One rank's record of its MPI calls or its queues, checked and indexed.
#pragma once

#include <algorithm>

#include "base/file.h"
#include "job/rank_set.h"
#include "record/comm.h"

namespace sonde::comm {

namespace format = record::comm;

class Record {
 public:
  // A damaged end costs only that, with a warning. Throws Error if it is no record.
  Record(std::string source, Blob content, Warnings& warnings);

  const std::string& source() const { return source_; }
  const format::Header& header() const {
    return *reinterpret_cast<const format::Header*>(content_.bytes.data());
  }
  std::string host() const;
  int64_t rank() const { return header().rank; }
  bool has(format::Header::Flag flag) const { return (header().flags & flag) != 0; }
  // Nothing is missing from it, so its counts can be compared with those of others.
  bool is_whole() const { return is_whole_; }

  // Null unless a block of that type starts there.
  template <typename T>
  const T* at(uint32_t offset) const {
    return std::ranges::binary_search(blocks_, offset) && block_at(offset).type == T::kType
               ? reinterpret_cast<const T*>(&block_at(offset))
               : nullptr;
  }

  template <typename T, typename Visit>
  void for_each(const Visit& visit) const {
    for (const uint32_t offset : blocks_) {
      if (block_at(offset).type == T::kType) visit(reinterpret_cast<const T&>(block_at(offset)));
    }
  }

  uint32_t offset_of(const format::Block& block) const {
    return reinterpret_cast<const uint8_t*>(&block) - content_.bytes.data();
  }

  // Null for a bad offset.
  const format::Call* call_at(uint32_t site) const;
  const format::Peer* peer(int64_t rank) const;
  job::RankSet members_of(const format::Group& group) const;
  std::string_view path_of(const format::Module& module) const;

  int64_t duration_ns(uint64_t ticks) const;
  int64_t wall_ns(uint64_t ticks) const;

 private:
  const format::Block& block_at(uint32_t offset) const {
    return *reinterpret_cast<const format::Block*>(content_.bytes.data() + offset);
  }
  bool is_sound(uint32_t offset, size_t end) const;

  std::string source_;
  Blob content_;
  std::vector<uint32_t> blocks_;
  std::vector<std::pair<int32_t, uint32_t>> peers_;  // Sorted by rank.
  bool is_whole_ = true;
};

}  // namespace sonde::comm
