// Reads logs of any size into a bounded set of events.
#pragma once

#include <unordered_set>

#include "base/input.h"
#include "logs/read/event_store.h"
#include "logs/read/plog.h"
#include "logs/read/shapes.h"
#include "logs/rules/rules.h"

namespace sonde::logs {

// What a good run printed.
struct Baseline {
  std::unordered_set<std::string> kinds;  // Of its events.
  std::unordered_set<uint64_t> shapes;    // Of its other lines.
};

class Scanner {
 public:
  Scanner(const Rules& rules, Filter filter, Warnings& warnings)
      : rules_(rules), filter_(std::move(filter)), warnings_(warnings) {}

  // A file, an archive or a folder; "-" is stdin. What cannot be read is noted in errors().
  void read_path(const std::string& path);
  // `times` is what `sonde run --log` keeps beside a log.
  void read_file(const File& file, std::optional<File> times = {});
  void read_text(const std::string& name, std::string_view text);

  // One for each file that was not read, and for each that was read only in part.
  const std::vector<std::string>& errors() const { return errors_; }
  bool has_unread() const { return errors_.size() > damaged_; }

  Scan finish(const Baseline& baseline = {});
  Baseline as_baseline() const;

 private:
  class FileReader;

  void read_found(const std::string& path, bool is_named);
  void read(Input& input, bool is_named);

  const Rules& rules_;
  Filter filter_;
  Warnings& warnings_;
  std::vector<std::string> errors_;
  size_t damaged_ = 0;
  Scan scan_;
  EventStore store_{scan_.events, warnings_};
  RecordCounter records_{filter_, scan_};
  ShapeTable shapes_;
};

// Throws Error if any of it cannot be read, or if it is empty.
Baseline read_baseline(const std::vector<std::string>& paths, const Rules& rules,
                       Warnings& warnings);

}  // namespace sonde::logs
