// Reads and splits a file's next chunk on a second thread, while the first is being understood.
#pragma once

#include <array>
#include <condition_variable>
#include <thread>

#include "base/input.h"
#include "logs/read/splitter.h"

namespace sonde::logs {

class ReadAhead {
 public:
  explicit ReadAhead(Input& input) : input_(input) {}
  ~ReadAhead();

  // Null at the end. The pieces last until the next call.
  const std::vector<Piece>* next();

 private:
  void fill();
  void serve();
  void start_thread();

  Input& input_;
  std::array<Splitter, 2> splitters_;
  size_t turn_ = 0;  // Which of them is filled next.
  bool has_more_ = true;

  std::thread thread_;  // A small file needs none.
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_filling_ = false;
  bool is_ahead_ = false;  // A chunk was asked for, and not yet handed out.
  bool is_closing_ = false;
  std::exception_ptr failure_;
};

}  // namespace sonde::logs
