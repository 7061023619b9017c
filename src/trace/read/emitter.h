// Puts the rows of a profiler's tables on the tracks of a timeline.
#pragma once

#include "trace/read/readers.h"

namespace sonde::trace {

struct Slice {
  Kind kind = Kind::other;
  std::string_view name;
  std::string_view category;
  int64_t start = 0;
  int64_t end = 0;
  std::string_view pid;     // Of the host's process. Empty where the file has only one.
  std::string_view device;  // As "GPU 0"; empty for what runs on the host.
  std::string_view tid;     // Or its stream.
  uint64_t link = 0;
  int64_t value = -1;
  std::string_view args;
};

class Emitter {
 public:
  Emitter(std::string path, const Source& source, Builder& builder, Usage usage = Usage::all_work)
      : path_(std::move(path)), source_(source), builder_(builder), usage_(usage) {}

  // One that ends before it starts has no time. A `title` names a new track.
  void add(const Slice& slice, std::string_view title = {});
  void add_count(std::string_view pid, std::string_view name, int64_t time, double value);

  // Warns of what had no time.
  void finish();

  uint64_t count() const { return count_; }

 private:
  uint32_t track_for(const Slice& slice, std::string_view title, bool is_counter);

  std::string path_;
  Source source_;
  Builder& builder_;
  Usage usage_;
  std::string key_;
  std::unordered_map<std::string, uint32_t> processes_;
  std::unordered_map<std::string, uint32_t> tracks_;
  uint64_t count_ = 0;
  uint64_t untimed_ = 0;
};

}  // namespace sonde::trace
