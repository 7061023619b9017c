#pragma once

#include <string>
#include <vector>

#include "record/sink.h"

namespace sonde::record {

// Builds a process file in memory, for writers outside the job.
class Writer final : public Sink {
 public:
  void append(Type type, Bytes record, std::initializer_list<Bytes> tail) override;

  // The record that every file starts with.
  void introduce(const Process& process, const std::string& host, const std::string& program,
                 const std::vector<std::string>& command);

  void append_all(const Writer& other) { content_.append(other.content_, sizeof(FileHeader)); }

  const std::string& content() const { return content_; }

 private:
  std::string content_{as_text(bytes_of(FileHeader()))};
};

// A new file name, unique across hosts, containers and exec.
std::string process_file_name(std::string_view host, int64_t pid);

}  // namespace sonde::record
