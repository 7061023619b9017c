// Turns the lines of one file into events, writer by writer.
#pragma once

#include "logs/read/chain.h"
#include "logs/read/runs.h"
#include "logs/read/wording.h"
#include "logs/read/work.h"
#include "logs/rules/rules.h"

namespace sonde::logs {

class EventReader {
 public:
  // What the readers of all files share.
  struct Context {
    const Rules& rules;
    const Filter& filter;
    Scan& scan;
    EventStore& store;
    RecordCounter& records;
  };

  EventReader(const Context& context, WorkCounter& work, RunSplitter& runs)
      : context_(context), work_(work), runs_(runs) {}

  // Sets the use of the line's shape, where that needs no context.
  void read(const Line& line, int64_t number, Shape& shape);
  void finish();

  // Whether this line may belong to a message that began above it.
  bool is_in_message(int64_t number) const { return number <= attention_until_; }
  void note_border(int64_t number) { box_ = {number}; }

 private:
  // The message that a writer's next lines may belong to.
  struct Open {
    std::optional<size_t> event;  // None for a warning or for advice.
    Severity severity = Severity::plain;
    size_t indentation = 0;
    size_t first_size = 0;  // Of the event's message.
    int64_t steps = 0;      // The file's, when it began.
    int64_t lines_left = 40;
    bool is_paragraph = false;  // It goes on to a blank line, indented or not.
    bool is_boxed = false;      // It goes on to a border.
    bool is_advice = false;     // Its words count for nothing.
    bool is_complete = false;   // No more is joined to its message.
  };

  struct Writer {
    TracebackReader traceback;
    ExceptionChain chain;
    std::optional<Open> open;
    std::optional<size_t> last_event;
    std::optional<job::Site> frame;  // Of an error that the next line states.
    std::unique_ptr<Event> heading;  // It waits for its message.
    std::unique_ptr<Event> last_words;
    int64_t lines_at_last_words = 0;
  };

  // A line, and what it is by itself.
  struct Reading {
    const Line& line;
    int64_t number;
    Shape& shape;
    Wording wording;
    Match match;

    bool is(Role role) const { return match.rule != nullptr && match.rule->role == role; }
    bool has_error_rule() const { return match.rule != nullptr && match.rule->role >= Role::error; }
  };

  Writer& writer_of(const Line& line);
  bool read_traceback(const Line& line, int64_t number, Shape& shape, Writer& writer);
  void read_frame(const Reading& reading, Writer& writer);
  bool complete_heading(const Reading& reading, Writer& writer);
  bool continue_message(const Reading& reading, Writer& writer);
  LineUse read_alone(const Reading& reading, Writer& writer);
  LineUse read_work(const Reading& reading, Writer& writer);
  void begin_event(const Reading& reading, Writer& writer);
  void open_message(const Reading& reading, Writer& writer, std::optional<size_t> event);

  Origin origin_of(const Line& line, bool is_whole) const;
  void note_process(const Reading& reading);
  Event make_event(const Reading& reading) const;
  std::optional<size_t> add(Event event, Writer& writer);
  void add_last_words(Writer& writer);
  void end_heading(Writer& writer);
  void end_messages();

  Context context_;
  WorkCounter& work_;
  RunSplitter& runs_;
  std::unordered_map<std::string, Writer> writers_;
  int64_t attention_until_ = 0;

  struct Box {
    int64_t line = -100;  // Of the last border.
    std::optional<int64_t> rank;
  } box_;
};

}  // namespace sonde::logs
