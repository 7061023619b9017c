// Finds where a job was started again and wrote on in the same file.
#pragma once

#include "logs/read/shapes.h"
#include "logs/scan.h"

namespace sonde::logs {

// A run begins, after the one before has shown its end, with a launcher's banner or with one of
// the lines that the file began with.
class RunSplitter {
 public:
  RunSplitter(LogFile& file, size_t number) : file_(file), mark_(number + 1) {}

  bool may_split_at(const Shape& shape) const { return shape.opens == mark_ && end_ != End::none; }

  void note_line(Shape& shape, LineUse use, int64_t line);
  void note_banner(int64_t line);
  void note_success(int64_t line, bool is_programs_own);
  void note_event(const Event& event);

 private:
  enum class End : uint8_t { none, of_process, of_job };

  void begin_run(int64_t line, bool is_certain);

  LogFile& file_;
  uint32_t mark_;
  End end_ = End::none;
  bool has_seen_end_ = false;
  std::map<uint64_t, int64_t> openings_;  // How often each has come before this run.
};

}  // namespace sonde::logs
