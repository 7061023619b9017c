// This process's file in the run folder.
#pragma once

#include <optional>

#include "agent/files.h"
#include "record/sink.h"

namespace sonde::agent {

// Called once at the start. False if the environment names no run folder.
bool set_up_journal(char** environment);

// Empty if it is not set.
std::string_view find_variable(char** environment, const char* name);

// Whether this process has a file yet. Only a rank's first process makes one before it has
// something to report, so a script's thousands of commands leave nothing behind.
bool journal_exists();

// Appends records, creating the file if need be. For the holder of the capture lock only. The
// file is open no longer than this lives, since programs close descriptors that they do not know.
class Journal final : public record::Sink {
 public:
  using Path = FixedText<4096 + 128>;

  Journal();
  // Writes to another file of the folder, which it starts if `flags` create it.
  Journal(const Path& other, int flags);
  // Writes to the file of a request for a snapshot instead.
  explicit Journal(uint32_t ticket);
  Journal(const Journal&) = delete;
  ~Journal() { flush(); }

  // False if the request has been served or withdrawn.
  bool is_open() const { return file_ && file_->fd() >= 0; }

  void append(record::Type type, Bytes record, std::initializer_list<Bytes> tail) override;
  void flush();
  // Flushes, and returns the file's size; or -1 if anything was not written.
  int64_t finish();

 private:
  void introduce();

  std::optional<File> file_;
  size_t size_ = 0;
  bool may_use_reserve_ = true;
  bool has_failed_ = false;
};

std::string_view run_folder();
std::string_view journal_name();  // Without the folder.

// The folder, and what the names of this host's files start with.
void start_with_host(Journal::Path& path);

// False if that would be past 'ulimit -f', which kills the job.
bool may_grow(const File& file, uint64_t bytes);

// As it was at exec. It is good until the next call of anything here.
std::string_view own_environment();

// A new name in the run folder.
void choose_path(Journal::Path& path, std::string_view suffix);

record::Placement process_placement();

// Makes this process the first one of that rank. For the holder of the capture lock only.
void change_placement(const record::Placement& changed);

// Whether this is the process that `sonde run` started.
bool is_first_process();

// Whether it is, and that `sonde run` is gone, so that nobody else will record its status.
bool has_lost_launcher();

// Whether this process is a rank's, or the first one.
bool is_part_of_job();

// Whether the process is this one's `sonde run`, or else of the same job and rank as this one.
bool is_close_relative(int pid);

}  // namespace sonde::agent
