// The records of Ascend's logs.
#pragma once

#include "logs/scan.h"

namespace sonde::logs {

constexpr std::string_view kLevelNames[] = {"DEBUG", "INFO", "EVENT", "WARNING", "ERROR"};

// "[ERROR] RUNTIME(4702,python):2026-03-11-15:12:31.161.605 ..."
struct PlogHead {
  Level level = Level::info;
  std::string_view module;
  int64_t pid = 0;
  std::string_view rest;  // From the time on.
};
bool parse_plog_head(std::string_view line, PlogHead& head);

inline bool may_be_record(std::string_view line) {
  return line.size() >= 20 && line[0] == '[' && line[1] >= 'D' && line[1] <= 'W';
}

// Counts records by module and level, and knows whether the filter admits the latest.
class RecordCounter {
 public:
  RecordCounter(const Filter& filter, Scan& scan) : filter_(filter), scan_(scan) {}

  // Nearly all of a large log is records below the level of errors, which cost only their count.
  // False if the line needs a closer look.
  bool skim(std::string_view line);
  void enter(const PlogHead& head);

  // The lines that follow a record belong to it.
  bool is_admitted() const { return is_admitted_; }
  void begin_file() { is_admitted_ = true; }

 private:
  int64_t& counter_of(const PlogHead& head);

  const Filter& filter_;
  Scan& scan_;
  bool is_admitted_ = true;

  // By a hash of "[LEVEL] MODULE", for records that the filter admits.
  struct Counted {
    std::string start;
    int64_t* counter = nullptr;
  };
  std::array<Counted, 509> counted_;
};

}  // namespace sonde::logs
