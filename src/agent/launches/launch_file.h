// This process's file of launches. Like agent/comm, this folder may lock and allocate, and needs
// only libc.
#pragma once

#include "agent/comm/mapped_file.h"
#include "agent/sampling/tree_writer.h"
#include "record/launches.h"

namespace sonde::agent::launches {

namespace format = record::launches;

class LaunchFile final : private record::Sink {
 public:
  // False if there is no run folder, or no room in it.
  bool open();

  format::Header& header() const { return *reinterpret_cast<format::Header*>(file_.data()); }

  format::Slot& slot(uint64_t number) const {
    return reinterpret_cast<format::Slot*>(&header() + 1)[number % format::kSlots];
  }

  // Adds what is new in the call tree.
  void save_stacks() { writer_.write_stacks(*this); }

 private:
  void append(record::Type type, Bytes record, std::initializer_list<Bytes> tail) override;
  void put(size_t& end, Bytes bytes);

  comm::MappedFile file_;
  TreeWriter writer_;
  bool is_full_ = false;
};

}  // namespace sonde::agent::launches
