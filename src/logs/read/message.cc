#include "logs/read/message.h"

#include <algorithm>

#include "base/text.h"
#include "logs/read/event_maker.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

size_t indentation_of(std::string_view message) {
  return message.starts_with('\t') ? 8 : std::min(message.find_first_not_of(' '), message.size());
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

bool is_heading(const Reading& reading, const Event& event, bool is_below_border) {
  if (reading.match.is_heading) return true;
  if (event.severity < Severity::error || reading.line.record ||
      (reading.has_rule() && !reading.is(Role::error)))
    return false;
  const std::string_view whole = trim(reading.line.message);
  const std::string_view message = unboxed(whole);
  const bool is_decorated = is_below_border || message.size() < whole.size();
  return (message.ends_with(':') && !message.ends_with("stack:")) ||
         (is_decorated && (reading.wording.is_vague || is_title(message)));
}

bool interrupts_heading(const Reading& reading) {
  const Wording& wording = reading.wording;
  return reading.is(Role::pointer) || reading.is(Role::symptom) || reading.is(Role::stop) ||
         (reading.has_rule() && !reading.has_error_rule()) || wording.level < Level::error ||
         wording.is_echo || (wording.is_step && reading.shape.count > 2);
}

Event under_heading(const Event& heading, Event event, const Reading& reading) {
  const bool only_leads = heading.role() == Role::pointer || heading.role() == Role::wrapper;
  if (!reading.has_error_rule() || (event.role() < heading.role() && !only_leads)) {
    event.rule = only_leads && !event.is_vague ? &unknown_error() : heading.rule;
    event.code = heading.code;
  }
  const bool is_banner =
      std::ranges::none_of(heading.message, [](char c) { return c >= 'a' && c <= 'z'; });
  if (!heading.is_vague && !is_banner && event.shape != heading.shape) {
    const std::string own = std::exchange(event.message, shortened(heading.message, 200));
    append_line(event.message, own);
  }
  event.severity = std::max(event.severity, heading.severity);
  event.is_final |= heading.is_final;
  event.first_line = heading.first_line;
  if (!event.rank) event.rank = heading.rank;
  if (!event.frame.is_known()) event.frame = heading.frame;
  set_kind(event);
  return event;
}

OpenMessage::OpenMessage(const Reading& first, Form form, std::optional<size_t> event,
                         EventStore& store, int64_t steps)
    : form_(form), event_(event), indentation_(indentation_of(first.line.message)), steps_(steps) {
  if (!event) return;
  severity_ = std::max(severity_, store[*event].severity);
  first_size_ = store[*event].message.size();
}

bool OpenMessage::take(const Reading& reading, EventStore& store, int64_t steps) {
  constexpr int64_t kMostLines = 40;
  const Line& line = reading.line;
  const bool has_gone_on = !line.label && steps > steps_;
  const bool has_own_head = line.level && (line.origin.time_ns || line.level < Level::error);
  if (++lines_ > kMostLines || has_gone_on || has_own_head || reading.wording.is_border)
    return false;
  if (form_ == Form::advice) {
    const bool is_numbered = trim(line.message).find(". ") == 1;
    return !reading.is(Role::harmless) &&
           (is_indented(reading) || is_numbered || line.message.starts_with("    "));
  }
  if (!reading.wording.has_words || reading.is(Role::harmless)) return take_gap(reading);
  Event* event = event_ ? &store[*event_] : nullptr;
  return (event != nullptr && take_detail(reading, *event)) || take_text(reading, event);
}

bool OpenMessage::take_gap(const Reading& reading) {
  if (reading.match.is_heading || (form_ != Form::box && !reading.wording.has_words && lines_ > 1))
    return false;
  is_complete_ |= lines_ > 1 || form_ != Form::paragraph;
  return true;
}

// Of the lines that lead to the reason, only the last is kept in the message.
bool OpenMessage::take_detail(const Reading& reading, Event& event) const {
  const std::optional<std::string_view> entry = mpi_stack_entry(reading.line.message);
  const bool is_commands_error = event.is_exception && is_indented(reading) &&
                                 reading.is(Role::error) && !reading.match.is_final;
  if (!entry && !is_commands_error) return false;
  const std::string_view detail = entry.value_or(reading.line.message);
  if (entry && reading.has_error_rule() && event.role() == Role::error)
    event.rule = reading.match.rule;
  if (detail.empty() || event.count > 1) return true;
  event.message = shortened(std::string_view(event.message).substr(0, first_size_), 200);
  append_line(event.message, detail);
  return true;
}

bool OpenMessage::take_text(const Reading& reading, Event* event) const {
  const Wording& wording = reading.wording;
  const bool stands_alone = reading.has_rule() || wording.level < Level::error ||
                            wording.severity > severity_ ||
                            (wording.is_step && reading.shape.count > 1);
  const bool follows =
      is_indented(reading) || form_ == Form::box || (form_ == Form::paragraph && !is_complete_);
  if (stands_alone || !follows) return false;
  if (event != nullptr && !is_complete_ && event->count == 1)
    append_line(event->message, reading.line.message);
  return true;
}

bool OpenMessage::is_indented(const Reading& reading) const {
  return indentation_of(reading.line.message) > indentation_;
}

}  // namespace sonde::logs
