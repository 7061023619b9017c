// Passes the job's stdout and stderr on, and counts how often they show progress.
#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "launch/log_copy.h"

namespace re2 {
class RE2;
}

namespace sonde::launch {

class OutputWatch {
 public:
  // With a `pattern`, only lines that match it count. Throws UsageError if it is no pattern.
  explicit OutputWatch(const std::string& pattern);
  OutputWatch(const OutputWatch&) = delete;
  ~OutputWatch();

  // Before the job starts. All is also appended to `copy`, if that names a file.
  void open(const std::string& copy);

  // In the child, before it becomes the job.
  void redirect() const;

  // In the parent, once the child exists.
  void start();

  // Passes on what has been written so far. What the job has left running is still relayed.
  void finish();

  // Whether a write failed that the job has taken for done.
  bool has_lost_output() const { return write_error_ != 0; }

  uint64_t progress() const { return progress_; }
  int64_t matches() const { return matches_; }  // Of whole lines.

 private:
  // A pty where the stream is a terminal, so that the job buffers and colours as it would have.
  struct Channel {
    explicit Channel(int fd);

    std::vector<int> streams;
    Descriptor ours;
    Descriptor theirs;
    std::string line;  // What has come since the last line end.
    bool has_matched = false;
  };

  void appoint_heir();
  [[noreturn]] void inherit(int lifeline);
  void close_channel(size_t number);
  void relay();
  bool pass_on(Channel& channel);
  void look_at(Channel& channel, std::string_view text);

  std::unique_ptr<re2::RE2> pattern_;
  std::vector<Channel> channels_;
  std::atomic<uint64_t> progress_ = 0;
  std::atomic<int64_t> matches_ = 0;
  int write_error_ = 0;
  std::optional<LogCopy> copy_;
  Descriptor stop_;
  pid_t heir_ = -1;
  Descriptor to_heir_;  // Takes the number of each channel that is closed.
  std::thread thread_;
};

}  // namespace sonde::launch
