// This process's file in the run folder.
#pragma once

#include <optional>

#include "agent/files.h"
#include "record/sink.h"

namespace sonde::agent {

// Called once at the start. False if the environment names no run folder.
bool set_up_journal(char** environment);

// Whether this process has a file yet. Only a rank's first process makes one before it has
// something to report, so a script's thousands of commands leave nothing behind.
bool journal_exists();

// Appends records, creating the file if need be. For the holder of the capture lock only. The
// file is open no longer than this lives, since programs close descriptors that they do not know.
class Journal final : public record::Sink {
 public:
  Journal();
  // Writes to the file of a request for a snapshot instead.
  explicit Journal(uint32_t ticket);
  Journal(const Journal&) = delete;
  ~Journal() { flush(); }

  // False if the request has been served or withdrawn.
  bool is_open() const { return file_ && file_->fd() >= 0; }

  void append(record::Type type, Bytes record, std::initializer_list<Bytes> tail) override;
  void flush();

 private:
  void introduce();

  std::optional<File> file_;
  size_t size_ = 0;
};

record::Rank process_rank();

// Whether this process is a rank's, or the one that `sonde run` started.
bool is_part_of_job();

// Whether the process is this one's `sonde run`, or else of the same job and rank as this one.
bool is_close_relative(int pid);

}  // namespace sonde::agent
