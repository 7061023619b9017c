// A process's file of launches.
#pragma once

#include "record/launches.h"
#include "record/reader.h"
#include "stacks/model.h"

namespace sonde::stacks {

class LaunchRecord {
 public:
  using Slot = record::launches::Slot;

  // Throws Error if the content is no such file.
  LaunchRecord(std::string path, Blob content, Warnings& warnings);

  const std::string& path() const { return path_; }
  const record::launches::Header& header() const { return header_; }
  std::string host() const;

  // Both have the oldest first.
  const std::vector<Slot>& launches() const { return launches_; }
  std::vector<Slot> unfinished() const;

  // Between a stream's oldest launch and those in the ring, some that may be unfinished are lost.
  bool has_lost_unfinished() const;

  // Each is empty if the site has the other, or is not known. The kernel's name is mangled.
  std::string_view kernel_of(uint32_t site) const;
  std::string_view call_of(uint32_t site) const;

  // With one thread, which has no frames if the stack was not taken. They are not resolved.
  Process stack_of(uint32_t site) const;

 private:
  void read_slots(Cursor cursor);
  void read_stacks(Bytes bytes, Warnings& warnings);
  std::string_view name_of(uint32_t site, int32_t kind) const;

  std::string path_;
  Blob content_;
  record::launches::Header header_;
  std::vector<Slot> launches_;
  std::vector<record::ProfileNode> nodes_;
  std::vector<record::Record> modules_;
  std::string names_;
};

}  // namespace sonde::stacks
