// Makes an event of one line, and notes which processes the lines name.
#pragma once

#include "logs/read/reading.h"
#include "logs/read/traceback.h"
#include "logs/read/work.h"

namespace sonde::logs {

class EventMaker {
 public:
  EventMaker(Scan& scan, const WorkCounter& work) : scan_(scan), work_(work) {}

  Event make(const Reading& reading) const;
  Event make(const Reading& reading, const Traceback& traceback) const;
  void note_process(const Reading& reading);

  void note_border(int64_t number) { box_ = {number}; }
  int64_t lines_since_border(int64_t number) const { return number - box_.line; }

 private:
  Origin origin_of(const Line& line, bool reads_message) const;

  Scan& scan_;
  const WorkCounter& work_;

  struct Box {
    int64_t line = -2 * kLongestGap;  // Of the last border.
    std::optional<int64_t> rank;      // That a line below it names.
  } box_;
};

// What stands for an error that no rule knows.
const Rule& unknown_error();

// Adds a line to a message, as far as that has room.
void append_line(std::string& message, std::string_view line);

// To be called whenever its rule or its message has changed.
void set_kind(Event& event);

}  // namespace sonde::logs
