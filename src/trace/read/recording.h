// One process's trace, as `sonde trace record` wrote it.
#pragma once

#include "record/trace.h"
#include "trace/read/readers.h"

namespace sonde::trace {

// The unfinished kernels of one stream, or of one device if their streams are not known.
struct Backlog {
  std::string host;
  int64_t pid = 0;
  std::optional<int64_t> rank;
  std::string kernel;  // The first of them.
  int64_t device = 0;
  std::optional<int64_t> stream;  // Absent if they may have finished without that being flushed.
  uint64_t count = 0;
};

class Recording {
 public:
  // Both throw Error.
  // `others` are the files of its archive, if it is from one.
  explicit Recording(const File& file, std::span<const File> others = {});
  Recording(std::string path, Blob events, Blob texts);

  void add_to(Builder& builder, const Source& source) const;
  std::vector<Backlog> backlogs() const;
  const std::string& path() const { return path_; }

 private:
  class Importer;

  template <typename Visit>
  void for_each(const Visit& visit) const;
  std::string_view text(uint32_t id) const;
  State state_of(const record::TraceEvent& event) const;

  std::string path_;
  Blob events_;
  Blob texts_;
  record::TraceHeader header_;
};

}  // namespace sonde::trace
