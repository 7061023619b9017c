#pragma once

#include <string>

#include "record/format.h"

namespace sonde::record {

// Builds a process file in memory, for writers outside the job.
class Writer {
 public:
  template <typename Record>
  void add(const Record& record, std::string_view tail = {}) {
    append(Record::kType, std::string(as_text(bytes_of(record))).append(tail));
  }
  void append(Type type, std::string_view payload);

  const std::string& content() const { return content_; }

 private:
  std::string content_{as_text(bytes_of(FileHeader()))};
};

// A new file name, unique across hosts, containers and exec.
std::string process_file_name(std::string_view host, int64_t pid);

}  // namespace sonde::record
