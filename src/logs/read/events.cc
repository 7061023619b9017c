#include "logs/read/events.h"

#include <algorithm>

#include "base/text.h"
#include "logs/read/fields.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

constexpr size_t kLongestText = 1000;
constexpr size_t kLongestMessage = 400;
constexpr size_t kMostWriters = 16384;
constexpr size_t kMostProcesses = 100000;
constexpr int64_t kLongestGap = 24;  // Between the lines of one message.

const Rule kUnknownError{.role = Role::error};
const Rule kFailureNotice{.role = Role::pointer};

size_t indentation_of(std::string_view message) {
  return message.starts_with('\t') ? 8 : std::min(message.find_first_not_of(' '), message.size());
}

void append(std::string& message, std::string_view line) {
  line = unboxed(trim(line));
  if (line.empty() || message.size() >= kLongestMessage) return;
  if (!message.empty()) message += ' ';
  message += shortened(line, kLongestMessage + 1 - message.size());
}

void set_kind(Event& event) {
  const bool is_told_by_rule = event.rule->is_known() && event.role() != Role::error;
  event.kind = is_told_by_rule ? fmt::format("{} {}", event.rule->place, event.code) : "";
  // Two missing modules are two failures, but two ranks' reports of one fault are one.
  const bool has_own_words = event.is_traceback && event.role() >= Role::exception &&
                             event.rule->category != "out-of-memory" &&
                             !event.rule->is_device_failure();
  if (!is_told_by_rule || has_own_words) event.kind += std::to_string(shape_of(event.message));
}

bool is_title(std::string_view message) {
  static const Pattern kTitle(R"((?i)^(?:[a-z/]+ ){0,2}error\W*$)");
  return kTitle.find(message);
}

// "MPIR_Wait(97)......: what failed", from the outermost call to the innermost.
std::optional<std::string_view> mpi_stack_entry(std::string_view message) {
  static const Pattern kEntry(R"(^[\w ]+\(\d+\)\.*:(.*))");
  re2::StringPiece text;
  if (!kEntry.find(message, &text)) return std::nullopt;
  return trim({text.data(), text.size()});
}

}  // namespace

void EventReader::read(const Line& line, int64_t number, Shape& shape) {
  if (context_.store.is_full()) {
    end_messages();
    context_.store.make_room();
  }
  if (line.record) context_.records.enter(*line.record);
  if (!context_.records.is_admitted()) return;
  shape.has_label = line.label.has_value();
  if (line.has_bar) work_.count(shape, LineUse::bar, line.label);
  if (line.has_full_bar) work_.note_done();
  if (line.has_bar && line.message.empty()) {
    shape.use = LineUse::bar;
    return;
  }
  context_.scan.has_global_labels |= line.has_global_label;
  Writer& writer = writer_of(line);
  if (!line.record && read_traceback(line, number, shape, writer)) return;
  Reading reading{line, number, shape, wording_of(line)};
  if (!reading.wording.is_echo)
    reading.match = context_.rules.match(line.message, line.text, reading.wording.level);
  note_process(reading);
  if (reading.wording.is_frame &&
      !(reading.has_error_rule() && reading.match.rule->is_in_backtrace))
    return read_frame(reading, writer);
  if (!line.record && (complete_heading(reading, writer) || continue_message(reading, writer))) {
    attention_until_ = number + kLongestGap;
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
  std::ranges::sort(writers, {}, [](const Writer* writer) { return writer->last_words->line; });
  for (Writer* writer : writers) add_last_words(*writer);
}

EventReader::Writer& EventReader::writer_of(const Line& line) {
  const bool has_room = writers_.size() < kMostWriters || writers_.contains(line.writer);
  return writers_[has_room ? line.writer : ""];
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
    writer.last_event.reset();
  }
}

bool EventReader::read_traceback(const Line& line, int64_t number, Shape& shape, Writer& writer) {
  Line last = line;
  const TracebackReader::Part part = writer.traceback.read(last.message, number);
  if (part == TracebackReader::Part::outside) return false;
  attention_until_ = number + kLongestGap;
  work_.count(shape, LineUse::blank, line.label);
  end_heading(writer);
  writer.open.reset();
  if (part == TracebackReader::Part::inside) return true;
  const Traceback traceback = writer.traceback.take();
  Reading reading{last,
                  number,
                  shape,
                  {.severity = Severity::fatal, .is_exception = true},
                  context_.rules.match(last.message, last.text)};
  if (!reading.has_error_rule()) reading.match = {};
  Event event = make_event(reading);
  event.is_traceback = true;
  event.is_final = line.has_global_label && traceback.fate != Traceback::Fate::caught;
  event.first_line = traceback.first_line;
  event.frame = traceback.site;
  event.script = traceback.script;
  event.is_relayed = traceback.is_workers;
  if (!event.rank) event.rank = traceback.rank;
  const bool is_bare = trim(last.message).find(' ') == std::string_view::npos;
  if (is_bare && traceback.statement.starts_with("assert"))
    append(event.message, '(' + traceback.statement + ')');
  set_kind(event);
  if (!context_.filter.admits(event)) return true;
  runs_.note_event(event);
  writer.last_event = writer.chain.add(std::move(event), traceback, context_.store);
  if (context_.store[*writer.last_event].is_final)
    runs_.note_event(context_.store[*writer.last_event]);
  open_message(reading, writer, writer.last_event);
  writer.open->is_paragraph = trim(last.message).ends_with(':');
  writer.open->is_boxed = false;
  return true;
}

void EventReader::read_frame(const Reading& reading, Writer& writer) {
  attention_until_ = reading.number + kLongestGap;
  end_heading(writer);
  if (!writer.last_event) return;
  Event& event = context_.store[*writer.last_event];
  if (!event.frame.is_known() && work_.progress().lines - event.progress.lines <= 3)
    event.frame = find_users_frame(reading.line.message).value_or(job::Site());
}

// "Fatal error:" is told by the next line that has words.
bool EventReader::complete_heading(const Reading& reading, Writer& writer) {
  if (!writer.heading) return false;
  const Wording& wording = reading.wording;
  const bool is_near = reading.number - writer.heading->last_line <= kLongestGap;
  if (is_near && (!wording.has_words || reading.is(Role::harmless))) return true;
  const bool is_other =
      reading.is(Role::pointer) || reading.is(Role::symptom) || reading.is(Role::stop) ||
      (reading.match.rule != nullptr && reading.match.rule->role <= Role::noise) ||
      wording.level < Level::error || wording.is_echo ||
      (wording.is_step && reading.shape.count > 2);
  if (!is_near || is_other) {
    end_heading(writer);
    return false;
  }
  const std::unique_ptr<Event> heading = std::move(writer.heading);
  Event event = make_event(reading);
  const bool is_repeated = event.shape == heading->shape;
  const bool only_leads = heading->role() == Role::pointer || heading->role() == Role::wrapper;
  if (!reading.has_error_rule() || (event.role() < heading->role() && !only_leads)) {
    event.rule = only_leads && !wording.is_vague ? &kUnknownError : heading->rule;
    event.code = heading->code;
  }
  if (!heading->is_vague && !is_repeated) event.message = heading->message + ' ' + event.message;
  event.severity = std::max(event.severity, heading->severity);
  event.is_final |= heading->is_final;
  event.first_line = heading->first_line;
  if (!event.rank) event.rank = heading->rank;
  if (!event.frame.is_known()) event.frame = heading->frame;
  set_kind(event);
  if (reading.match.is_heading || is_repeated) {
    writer.heading = std::make_unique<Event>(std::move(event));
    return true;
  }
  open_message(reading, writer, add(std::move(event), writer));
  writer.open->is_paragraph = writer.open->is_boxed = true;
  writer.open->severity = Severity::error;
  return true;
}

bool EventReader::continue_message(const Reading& reading, Writer& writer) {
  if (!writer.open) return false;
  Open open = *std::exchange(writer.open, {});
  const auto& [line, number, shape, wording, match] = reading;
  const bool has_gone_on = !line.label && work_.progress().steps > open.steps;
  const bool has_head = line.level && (line.origin.time_ns || line.level < Level::error);
  if (--open.lines_left < 0 || has_gone_on || has_head || wording.is_border) return false;
  Event* event = open.event ? &context_.store[*open.event] : nullptr;
  const bool is_indented = indentation_of(line.message) > open.indentation;
  if (open.is_advice) {
    const bool is_numbered = line.message.size() > 2 && trim(line.message).find(". ") == 1;
    if (reading.is(Role::harmless) ||
        !(is_indented || is_numbered || line.message.starts_with("    ")))
      return false;
  } else if (!wording.has_words || reading.is(Role::harmless)) {
    if (match.is_heading || (!open.is_boxed && !wording.has_words && open.lines_left < 39))
      return false;
    open.is_complete |= open.lines_left < 39 || !open.is_paragraph;
  } else if (const auto entry = mpi_stack_entry(line.message); entry && event != nullptr) {
    if (!entry->empty()) event->message.resize(std::min(open.first_size, event->message.size()));
    append(event->message, *entry);
    if (reading.has_error_rule() && event->role() == Role::error) event->rule = match.rule;
  } else if (is_indented && event != nullptr && event->is_exception && reading.is(Role::error) &&
             !match.is_final) {
    event->message.resize(
        std::min(event->message.size(), std::max(open.first_size, kLongestMessage / 2)));
    if (event->count == 1) append(event->message, line.message);
  } else {
    const bool is_own = match.rule != nullptr || wording.level < Level::error ||
                        wording.severity > std::max(open.severity, Severity::complaint) ||
                        (wording.is_step && shape.count > 1);
    if (is_own || !(is_indented || open.is_boxed || (open.is_paragraph && !open.is_complete)))
      return false;
    if (event != nullptr && !open.is_complete && event->count == 1)
      append(event->message, line.message);
  }
  if (event != nullptr && !event->frame.is_known() && !event->is_traceback)
    event->frame = find_fortran_site(line.message).value_or(job::Site());
  writer.open = open;
  return true;
}

// Returns the use of all lines of this shape.
LineUse EventReader::read_alone(const Reading& reading, Writer& writer) {
  const auto& [line, number, shape, wording, match] = reading;
  const auto counted = [&](LineUse use) {
    work_.count(reading.shape, use, reading.line.label);
    if (!reading.line.is_from_system) runs_.note_line(reading.shape, use, reading.number);
    return use;
  };
  if (reading.is(Role::harmless)) {
    open_message(reading, writer, std::nullopt);
    writer.open->is_advice = match.is_heading;
    return match.is_heading || writer.open->is_boxed ? LineUse::notable : counted(LineUse::neutral);
  }
  if (wording.is_border) {
    note_border(number);
    return counted(LineUse::border);
  }
  if (wording.is_echo || (!wording.has_words && !wording.is_step && match.rule == nullptr))
    return counted(LineUse::blank);
  if (line.message.starts_with("At line ")) writer.frame = find_fortran_site(line.message);
  if (reading.is(Role::start)) runs_.note_banner(number);
  const bool is_success =
      reading.is(Role::success) && (match.rule->is_final || wording.severity == Severity::plain);
  const bool is_event = !is_success && !reading.is(Role::progress) && !reading.is(Role::start) &&
                        (reading.has_error_rule() || reading.is(Role::noise) ||
                         (wording.severity > Severity::plain &&
                          !(wording.is_vague && wording.severity == Severity::hint)));
  const bool is_grave = is_event && (match.rule != nullptr || wording.severity >= Severity::error);
  LineUse use = LineUse::blank;
  if (!is_grave && !line.record && !wording.is_vague) {
    const bool is_remark = wording.level == Level::warning || (is_event && !wording.is_step);
    use = counted(is_remark ? LineUse::warning : read_work(reading, writer));
  } else {
    work_.count(shape, use, line.label);
  }
  if (is_success) {
    runs_.note_success(number, match.rule->is_final);
    work_.note_done();
  }
  if (is_event) {
    begin_event(reading, writer);
  } else if (wording.level == Level::warning) {
    open_message(reading, writer, std::nullopt);
  }
  return is_grave || match.rule != nullptr ? (reading.is(Role::progress) ? use : LineUse::notable)
                                           : use;
}

// Any line may turn out to be the last that its process printed.
LineUse EventReader::read_work(const Reading& reading, Writer& writer) {
  const bool is_step = reading.wording.is_step || reading.is(Role::progress);
  const Shape& shape = reading.shape;
  const bool is_rare = work_.progress().lines - shape.first_seen <= 2 * shape.count;
  writer.last_words.reset();
  if (is_rare && (!is_step || shape.count == 1) && reading.match.rule == nullptr &&
      reading.wording.has_words && reading.wording.severity == Severity::plain) {
    writer.last_words = std::make_unique<Event>(make_event(reading));
    writer.last_words->is_labelled = reading.line.label.has_value();
    writer.last_words->is_info = reading.wording.level < Level::warning || is_step;
    writer.lines_at_last_words = work_.lines_of(reading.line.label) + 1;
    ++writer.last_words->progress.lines;
  }
  return is_step ? LineUse::step : LineUse::ordinary;
}

void EventReader::add_last_words(Writer& writer) {
  const std::unique_ptr<Event> event = std::move(writer.last_words);
  if (event &&
      work_.lines_of(event->is_labelled ? event->rank : std::nullopt) ==
          writer.lines_at_last_words &&
      context_.filter.admits(*event) && !context_.store.is_full())
    context_.store.add(std::move(*event));
}

void EventReader::begin_event(const Reading& reading, Writer& writer) {
  Event event = make_event(reading);
  if (writer.frame && event.severity >= Severity::error)
    event.frame = *std::exchange(writer.frame, {});
  if (event.role() == Role::pointer) {
    add_last_words(writer);
    add_last_words(writers_[""]);
  }
  const std::string_view message = unboxed(trim(reading.line.message));
  const bool is_decorated =
      message.size() < trim(reading.line.message).size() || reading.number - box_.line <= 2;
  const bool leads_on = event.severity >= Severity::error && !reading.line.record &&
                        (reading.match.rule == nullptr || reading.is(Role::error)) &&
                        ((message.ends_with(':') && !message.ends_with("stack:")) ||
                         ((reading.wording.is_vague || is_title(message)) && is_decorated));
  if (reading.match.is_heading || leads_on) {
    writer.heading = std::make_unique<Event>(std::move(event));
    attention_until_ = reading.number + kLongestGap;
    return;
  }
  const std::optional<size_t> index = add(std::move(event), writer);
  if (!reading.line.record) open_message(reading, writer, index);
}

void EventReader::open_message(const Reading& reading, Writer& writer,
                               std::optional<size_t> event) {
  constexpr int64_t kTallestTitle = 4;
  const bool is_boxed = reading.number - box_.line <= kTallestTitle;
  writer.open = {.event = event,
                 .severity = event ? context_.store[*event].severity : Severity::plain,
                 .indentation = indentation_of(reading.line.message),
                 .first_size = event ? context_.store[*event].message.size() : 0,
                 .steps = work_.progress().steps,
                 .is_boxed = is_boxed};
  attention_until_ = reading.number + kLongestGap;
}

Origin EventReader::origin_of(const Line& line, bool is_whole) const {
  Origin origin = line.origin;
  if (!line.has_global_label && is_whole) complete_rank(origin, line.message);
  if (is_whole) complete_process(origin, line.message);
  if (!origin.rank || origin.has_group_rank) {
    const std::optional<int64_t> known = work_.file_rank();
    if (known) origin.rank = known;
    if (known) origin.has_group_rank = false;
  }
  return origin;
}

void EventReader::note_process(const Reading& reading) {
  Scan& scan = context_.scan;
  const Line& line = reading.line;
  if (!reading.wording.may_name_process && !(line.origin.rank && line.origin.pid)) return;
  const Origin origin = origin_of(line, true);
  if (scan.ranks.size() + scan.processes.size() >= kMostProcesses) return;
  if (origin.rank || line.label)
    scan.job_size = std::max(scan.job_size, find_job_size(line.message).value_or(0));
  if (!origin.rank) return;
  reading.shape.names_process = origin.rank != line.label || origin.pid;
  if (reading.number - box_.line <= 6 && line.message.starts_with("MPI rank"))
    box_.rank = origin.rank;
  if (origin.has_group_rank && scan.has_global_labels) return;
  scan.ranks.insert(*origin.rank);
  if (origin.pid) scan.processes.try_emplace({scan.files.size() - 1, *origin.pid}, origin);
}

Event EventReader::make_event(const Reading& reading) const {
  const auto& [line, number, shape, wording, match] = reading;
  const bool has_rule = match.rule != nullptr && match.rule->role >= Role::noise;
  const bool is_notice = wording.is_vague && wording.severity >= Severity::complaint;
  Event event{origin_of(line, has_rule || wording.severity > Severity::plain),
              has_rule    ? match.rule
              : is_notice ? &kFailureNotice
                          : &kUnknownError,
              match.code};
  event.severity = is_notice ? std::max(wording.severity, Severity::error) : wording.severity;
  const bool is_tolerated = wording.severity == Severity::warning &&
                            wording.level == Level::error && !match.is_final && has_rule &&
                            event.role() != Role::root && !event.rule->is_device_failure() &&
                            event.rule->level == Level::error;
  if (reading.has_error_rule() && !is_tolerated)
    event.severity = std::max(event.severity, Severity::error);
  if (!event.rank && number - box_.line <= kLongestGap) event.rank = box_.rank;
  event.file = context_.scan.files.size() - 1;
  event.run = context_.scan.files.back().runs.size() - 1;
  event.first_line = event.line = event.last_line = number;
  event.text = shortened(trim(line.text), kLongestText);
  append(event.message, line.message);
  event.shape = shape.hash;
  event.progress = work_.progress();
  event.rank_steps = work_.steps_of(event.rank);
  event.is_exception = wording.is_exception;
  event.is_vague = wording.is_vague || (has_rule && match.is_heading && !match.rule->is_known());
  event.is_final = match.is_final || (line.has_global_label && wording.is_exception &&
                                      wording.severity == Severity::fatal && !line.level);
  event.follows_success = work_.is_just_done();
  set_kind(event);
  if (has_rule && event.rule->is_device_failure()) event.site = find_fault_site(line.message);
  if (has_rule && event.role() == Role::likely) event.collective = find_collective(line.message);
  return event;
}

std::optional<size_t> EventReader::add(Event event, Writer& writer) {
  if (!context_.filter.admits(event)) return std::nullopt;
  runs_.note_event(event);
  const bool has_stack = event.severity >= Severity::error && event.role() > Role::noise;
  // Java prints the outermost exception first.
  if (event.is_exception && event.message.starts_with("Caused by: ") && writer.last_event) {
    Event& outer = context_.store[*writer.last_event];
    outer.is_superseded |= outer.is_exception;
    event.is_final |= outer.is_exception && outer.is_final;
  }
  const size_t index = context_.store.add(std::move(event));
  if (has_stack) writer.last_event = index;
  return index;
}

}  // namespace sonde::logs
