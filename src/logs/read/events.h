// Turns the lines of one file into events, writer by writer.
#pragma once

#include "logs/read/chain.h"
#include "logs/read/event_maker.h"
#include "logs/read/message.h"
#include "logs/read/runs.h"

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
      : context_(context), work_(work), runs_(runs), maker_(context.scan, work) {}

  // Sets the use of the line's shape, where that needs no context.
  void read(const Line& line, int64_t number, Shape& shape);
  void finish();

  // Whether this line may belong to a message that began above it.
  bool is_in_message(int64_t number) const { return number - last_in_message_ <= kLongestGap; }
  void note_border(int64_t number) { maker_.note_border(number); }

 private:
  // Any line may turn out to be the last that its process printed.
  struct LastWords {
    Event event;
    std::optional<int64_t> label;
    int64_t lines = 0;  // Its writer's, with it.
  };

  struct Writer {
    TracebackReader traceback;
    ExceptionChain chain;
    std::optional<OpenMessage> open;
    std::optional<size_t> last_error;
    int64_t tolerated_line = -1;
    std::optional<job::Site> frame;  // Of an error that the next line states.
    std::unique_ptr<Event> heading;  // It waits for its message.
    std::unique_ptr<LastWords> last_words;
  };

  Writer& writer_of(const Line& line);
  bool read_traceback(const Line& line, int64_t number, Shape& shape, Writer& writer);
  void read_frame(const Reading& reading, Writer& writer);
  bool complete_heading(const Reading& reading, Writer& writer);
  bool continue_message(const Reading& reading, Writer& writer);
  LineUse read_alone(const Reading& reading, Writer& writer);
  LineUse read_words(const Reading& reading, Writer& writer);
  LineUse read_work(const Reading& reading, Writer& writer);
  LineUse count(const Reading& reading, LineUse use);

  void begin_event(const Reading& reading, Writer& writer);
  void open_message(const Reading& reading, Writer& writer, std::optional<size_t> event,
                    std::optional<OpenMessage::Form> form = {});
  std::optional<size_t> add(Event event, Writer& writer);
  void add_last_words(Writer& writer);
  void end_heading(Writer& writer);
  void end_messages();

  Context context_;
  WorkCounter& work_;
  RunSplitter& runs_;
  EventMaker maker_;
  std::unordered_map<std::string, Writer> writers_;
  int64_t last_in_message_ = -kLongestGap;
};

}  // namespace sonde::logs
