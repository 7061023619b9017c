// Messages of several lines: headings, paragraphs, boxes and MPI's error stacks.
#pragma once

#include "logs/read/event_store.h"
#include "logs/read/reading.h"

namespace sonde::logs {

// Whether the line only announces its message, as "Fatal error:" does.
bool is_heading(const Reading& reading, const Event& event, bool is_below_border);
// Whether the line is something else than the message that a heading announced.
bool interrupts_heading(const Reading& reading);
// The event of the line that follows a heading, with what the heading adds.
Event under_heading(const Event& heading, Event event, const Reading& reading);

// A message that its writer's next lines may belong to.
class OpenMessage {
 public:
  enum class Form : uint8_t {
    line,       // Only indented lines belong to it.
    paragraph,  // It goes on to a blank line.
    box,        // It goes on to a border.
    advice,     // Its indented lines count for nothing, whatever they say.
  };

  // A warning has no event. `steps` are the file's so far.
  OpenMessage(const Reading& first, Form form, std::optional<size_t> event, EventStore& store,
              int64_t steps);

  // False if the line does not belong to it, which ends it.
  bool take(const Reading& reading, EventStore& store, int64_t steps);

 private:
  bool take_gap(const Reading& reading);
  bool take_detail(const Reading& reading, Event& event) const;
  bool take_text(const Reading& reading, Event* event) const;
  bool is_indented(const Reading& reading) const;

  Form form_;
  std::optional<size_t> event_;
  Severity severity_ = Severity::complaint;  // The worst that does not start an event of its own.
  size_t indentation_;
  size_t first_size_ = 0;  // Of the event's message.
  int64_t steps_;
  int64_t lines_ = 0;
  bool is_complete_ = false;  // A blank line has passed, and no more is joined to its message.
};

}  // namespace sonde::logs
