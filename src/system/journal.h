// Writes a system file, whose size stays bounded however long the job runs.
#pragma once

#include <vector>

#include "base/file.h"
#include "record/system.h"

namespace sonde::system {

struct Look {
  record::NodeSample node;
  std::vector<record::ProcessSample> processes;
};

// A full disk costs samples, and nothing else.
class Journal {
 public:
  explicit Journal(std::string path) : path_(std::move(path)) {}

  void add(Look look);
  // Writes what has been added.
  void flush();

 private:
  void thin_out();

  std::string path_;
  Descriptor file_;
  std::vector<Look> looks_;
  size_t samples_ = 0;
  size_t written_ = 0;  // Of the looks.
};

}  // namespace sonde::system
