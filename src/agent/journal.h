// This process's file in the run folder.
#pragma once

#include <optional>

#include "agent/files.h"
#include "record/format.h"

namespace sonde::agent {

// Called once at the start. False if the environment names no run folder.
bool set_up_journal(char** environment);

// Whether this process has a file yet. Only a rank's first process makes one before it has
// something to report, so a script's thousands of commands leave nothing behind.
bool journal_exists();

// Appends records, creating the file if need be. For the holder of the capture lock only. The
// file is open no longer than this lives, since programs close descriptors that they do not know.
class Journal {
 public:
  Journal();
  Journal(const Journal&) = delete;
  ~Journal() { flush(); }

  template <typename Record>
  void add(const Record& record, std::initializer_list<Bytes> tail = {}) {
    append(Record::kType, bytes_of(record), tail);
  }
  void append(record::Type type, Bytes record, std::initializer_list<Bytes> tail = {});
  void flush();

 private:
  void introduce();

  std::optional<File> file_;
  size_t size_ = 0;
};

// The text and the NUL behind it.
inline Bytes terminated(std::string_view text) { return as_bytes({text.data(), text.size() + 1}); }

}  // namespace sonde::agent
