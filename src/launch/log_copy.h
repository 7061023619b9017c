// The copy of the job's output that --log keeps. It leaves most of a disk's room to the job.
#pragma once

#include <string>

#include "base/file.h"

namespace sonde::launch {

class LogCopy {
 public:
  explicit LogCopy(std::string path);

  void keep(std::string_view text);

  // For one that takes over, and does not know how many lines there are.
  void forget_times() { times_ = Descriptor(); }

  // Writes the end that it has held back. Returns what was lost, in words; or nothing.
  std::string finish();

 private:
  bool has_room(size_t size);

  std::string path_;
  Descriptor file_;
  Descriptor times_;  // When its lines came, so that errors can be ordered against records.
  int64_t line_ = 1;
  int64_t marked_ns_ = 0;
  uint64_t size_ = 0;
  uint64_t allowed_ = 0;  // Until the disk is asked again.
  uint64_t held_ = 0;
  std::string tail_;  // The last of that.
};

}  // namespace sonde::launch
