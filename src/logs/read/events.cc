#include "logs/read/events.h"

#include <algorithm>

#include "base/text.h"
#include "logs/read/fields.h"

namespace sonde::logs {

void EventReader::read(const Line& line, int64_t number, Shape& shape) {
  if (context_.store.is_full()) {
    end_messages();
    context_.store.make_room();
  }
  if (line.record) context_.records.enter(*line.record);
  if (!context_.records.is_admitted()) return;
  shape.has_label = line.label.has_value();
  shape.has_bare_label =
      line.label && line.writer.find_first_not_of(" 0123456789") + 1 == line.writer.size();
  if (line.has_bar) work_.count(shape, LineUse::bar, line.label);
  if (line.has_full_bar) work_.note_done();
  if (line.has_bar && line.message.empty()) {
    shape.use = LineUse::bar;
    return;
  }
  Writer& writer = writer_of(line);
  if (!line.record && read_traceback(line, number, shape, writer)) return;
  Reading reading{line, number, shape, wording_of(line)};
  if (!reading.wording.is_echo)
    reading.match = context_.rules.match(line.message, line.text, reading.wording.level);
  maker_.note_process(reading);
  if (reading.wording.is_frame && !(reading.has_rule() && reading.match.rule->is_in_backtrace))
    return read_frame(reading, writer);
  if (!line.record && (complete_heading(reading, writer) || continue_message(reading, writer))) {
    last_in_message_ = number;
    return work_.count(shape, LineUse::blank, line.label);
  }
  const LineUse use = read_alone(reading, writer);
  if (!line.has_bar && !line.record) shape.use = use;
}

void EventReader::finish() {
  end_messages();
  std::vector<Writer*> writers;
  for (auto& [name, writer] : writers_) {
    if (writer.last_words) writers.push_back(&writer);
  }
  std::ranges::sort(writers, {},
                    [](const Writer* writer) { return writer->last_words->event.line; });
  for (Writer* writer : writers) add_last_words(*writer);
}

EventReader::Writer& EventReader::writer_of(const Line& line) {
  constexpr size_t kMostWriters = 16384;
  const bool has_room = writers_.size() < kMostWriters || writers_.contains(line.writer);
  return writers_[has_room ? line.writer : ""];
}

bool EventReader::read_traceback(const Line& line, int64_t number, Shape& shape, Writer& writer) {
  std::string_view message = line.message;
  const TracebackReader::Part part = writer.traceback.read(message, number);
  if (part == TracebackReader::Part::outside) return false;
  last_in_message_ = number;
  work_.count(shape, LineUse::blank, line.label);
  end_heading(writer);
  writer.open.reset();
  if (part == TracebackReader::Part::inside) return true;
  Line last = line;
  last.message = message;
  Reading reading{last,
                  number,
                  shape,
                  {.severity = Severity::fatal, .is_exception = true},
                  context_.rules.match(message, line.text)};
  if (reading.is(Role::harmless) && reading.match.rule->is_users) {
    writer.traceback.take();
    return true;
  }
  if (!reading.has_error_rule()) reading.match = {};
  maker_.note_process(reading);
  Traceback traceback = writer.traceback.take();
  Event event = maker_.make(reading, traceback);
  // A logger has put it below "failed, retrying".
  if (traceback.first_line == writer.tolerated_line + 1) {
    traceback.fate = Traceback::Fate::caught;
    event.severity = Severity::warning;
  }
  if (!context_.filter.admits(event)) return true;
  writer.last_error = writer.chain.add(std::move(event), traceback, context_.store);
  runs_.note_event(context_.store[*writer.last_error]);
  open_message(
      reading, writer, writer.last_error,
      trim(message).ends_with(':') ? OpenMessage::Form::paragraph : OpenMessage::Form::line);
  return true;
}

void EventReader::read_frame(const Reading& reading, Writer& writer) {
  last_in_message_ = reading.number;
  end_heading(writer);
  if (!writer.last_error) return;
  Event& event = context_.store[*writer.last_error];
  if (!event.frame.is_known() && work_.progress().lines - event.progress.lines <= 3)
    event.frame = find_users_frame(reading.line.message).value_or(job::Site());
}

bool EventReader::complete_heading(const Reading& reading, Writer& writer) {
  if (!writer.heading) return false;
  const bool is_near = reading.number - writer.heading->last_line <= kLongestGap;
  if (is_near && (!reading.wording.has_words || reading.is(Role::harmless))) return true;
  if (!is_near || interrupts_heading(reading)) {
    end_heading(writer);
    return false;
  }
  const std::unique_ptr<Event> heading = std::move(writer.heading);
  Event event = under_heading(*heading, maker_.make(reading), reading);
  if (reading.match.is_heading || event.shape == heading->shape) {
    writer.heading = std::make_unique<Event>(std::move(event));
  } else {
    open_message(reading, writer, add(std::move(event), writer), OpenMessage::Form::box);
  }
  return true;
}

bool EventReader::continue_message(const Reading& reading, Writer& writer) {
  if (writer.open && !writer.open->take(reading, context_.store, work_.progress().steps))
    writer.open.reset();
  return writer.open.has_value();
}

// Returns the use of all lines of this shape.
LineUse EventReader::read_alone(const Reading& reading, Writer& writer) {
  const Wording& wording = reading.wording;
  if (reading.is(Role::harmless)) {
    if (!reading.match.is_heading) open_message(reading, writer, std::nullopt);
    if (!reading.match.is_heading) return count(reading, LineUse::neutral);
    open_message(reading, writer, std::nullopt, OpenMessage::Form::advice);
    return LineUse::notable;
  }
  if (wording.is_border) {
    note_border(reading.number);
    return count(reading, LineUse::border);
  }
  if (wording.is_echo || (!wording.has_words && !wording.is_step && !reading.has_rule()))
    return count(reading, LineUse::blank);
  const LineUse use = read_words(reading, writer);
  const bool is_notable = reading.is_grave() || (reading.has_rule() && !reading.is(Role::progress));
  return is_notable ? LineUse::notable : use;
}

LineUse EventReader::read_words(const Reading& reading, Writer& writer) {
  const auto& [line, number, shape, wording, match] = reading;
  if (line.message.starts_with("At line ")) writer.frame = find_fortran_site(line.message);
  if (wording.severity == Severity::warning && line.level == Level::error)
    writer.tolerated_line = number;
  if (reading.is(Role::start)) runs_.note_banner(number);
  const bool is_warning =
      wording.level == Level::warning || (reading.is_event() && !wording.is_step);
  const LineUse use = reading.is_grave() || line.record || wording.is_vague ? LineUse::neutral
                      : is_warning                                          ? LineUse::warning
                                   : read_work(reading, writer);
  count(reading, use);
  if (reading.is_success()) {
    runs_.note_success(number, match.rule->is_final);
    work_.note_done();
  }
  if (reading.is_event()) {
    begin_event(reading, writer);
  } else if (wording.level == Level::warning) {
    open_message(reading, writer, std::nullopt);
  }
  return use;
}

LineUse EventReader::read_work(const Reading& reading, Writer& writer) {
  const bool is_step = reading.wording.is_step || reading.is(Role::progress);
  const Shape& shape = reading.shape;
  // Each rank may print it, but then all of them at the end.
  const bool is_rare = work_.progress().lines - shape.first_seen <= 2 * shape.count;
  writer.last_words.reset();
  if (is_rare && (!is_step || shape.count == 1) && !reading.has_rule() && !reading.is_event() &&
      reading.wording.has_words) {
    const std::optional<int64_t> label = reading.line.label;
    writer.last_words = std::make_unique<LastWords>(
        LastWords{maker_.make(reading), label, work_.lines_of(label) + 1});
    writer.last_words->event.is_info = reading.wording.level < Level::warning || is_step;
    ++writer.last_words->event.progress.lines;
  }
  return is_step ? LineUse::step : LineUse::ordinary;
}

LineUse EventReader::count(const Reading& reading, LineUse use) {
  work_.count(reading.shape, use, reading.line.label);
  if (!reading.line.is_from_system) runs_.note_line(reading.shape, use, reading.number);
  return use;
}

void EventReader::begin_event(const Reading& reading, Writer& writer) {
  Event event = maker_.make(reading);
  if (writer.frame && event.severity >= Severity::error)
    event.frame = *std::exchange(writer.frame, {});
  if (event.role() == Role::pointer) {
    add_last_words(writer);
    add_last_words(writers_[""]);
  }
  if (is_heading(reading, event, maker_.lines_since_border(reading.number) <= 2)) {
    writer.heading = std::make_unique<Event>(std::move(event));
    last_in_message_ = reading.number;
    return;
  }
  const std::optional<size_t> index = add(std::move(event), writer);
  if (!reading.line.record) open_message(reading, writer, index);
}

void EventReader::open_message(const Reading& reading, Writer& writer, std::optional<size_t> event,
                               std::optional<OpenMessage::Form> form) {
  constexpr int64_t kTallestTitle = 4;
  const bool is_boxed = maker_.lines_since_border(reading.number) <= kTallestTitle;
  writer.open.emplace(reading,
                      form.value_or(is_boxed ? OpenMessage::Form::box : OpenMessage::Form::line),
                      event, context_.store, work_.progress().steps);
  last_in_message_ = reading.number;
}

std::optional<size_t> EventReader::add(Event event, Writer& writer) {
  if (!context_.filter.admits(event)) return std::nullopt;
  runs_.note_event(event);
  // Java prints the outermost exception first.
  if (event.is_exception && event.message.starts_with("Caused by: ") && writer.last_error) {
    Event& outer = context_.store[*writer.last_error];
    outer.is_superseded |= outer.is_exception;
    event.is_final |= outer.is_exception && outer.is_final;
  }
  const bool is_error = event.severity >= Severity::error && event.role() > Role::noise;
  const size_t index = context_.store.add(std::move(event));
  if (is_error) writer.last_error = index;
  return index;
}

void EventReader::add_last_words(Writer& writer) {
  const std::unique_ptr<LastWords> last = std::move(writer.last_words);
  if (last && work_.lines_of(last->label) == last->lines && context_.filter.admits(last->event) &&
      !context_.store.is_full())
    context_.store.add(std::move(last->event));
}

// Its message never came.
void EventReader::end_heading(Writer& writer) {
  const std::unique_ptr<Event> heading = std::move(writer.heading);
  if (!heading) return;
  heading->is_vague |= heading->rule->is_heading || heading->message.find(' ') == std::string::npos;
  add(*heading, writer);
}

void EventReader::end_messages() {
  for (auto& [name, writer] : writers_) {
    end_heading(writer);
    writer.chain = {};
    writer.open.reset();
    writer.last_error.reset();
  }
}

}  // namespace sonde::logs
