#include "logs/read/event_maker.h"

#include <algorithm>

#include "base/text.h"
#include "logs/read/fields.h"

namespace sonde::logs {
namespace {

const Rule& rule_of(const Reading& reading) {
  static const Rule failure_notice{.role = Role::pointer};
  if (reading.has_rule() && reading.match.rule->role >= Role::noise) return *reading.match.rule;
  const bool is_notice =
      reading.wording.is_vague && reading.wording.severity >= Severity::complaint;
  return is_notice ? failure_notice : unknown_error();
}

// "Out of memory; retrying" is a warning, whatever rule knows its first words.
Severity severity_by_rule(const Reading& reading, const Rule& rule) {
  const Wording& wording = reading.wording;
  const bool is_tolerated = wording.severity == Severity::warning &&
                            wording.level == Level::error && !reading.match.is_final &&
                            rule.role != Role::root && !rule.is_device_failure() &&
                            rule.level == Level::error;
  const bool is_error = reading.has_error_rule() ? !is_tolerated : rule.role == Role::pointer;
  return is_error ? std::max(wording.severity, Severity::error) : wording.severity;
}

}  // namespace

Event EventMaker::make(const Reading& reading) const {
  constexpr size_t kLongestText = 1000;
  const auto& [line, number, shape, wording, match] = reading;
  const Rule& rule = rule_of(reading);
  Event event{origin_of(line, reading.is_event()), &rule, match.code};
  event.severity = severity_by_rule(reading, rule);
  if (!event.rank && lines_since_border(number) <= kLongestGap) event.rank = box_.rank;
  event.file = scan_.files.size() - 1;
  event.run = scan_.files.back().runs.size() - 1;
  event.first_line = event.line = event.last_line = number;
  event.text = shortened(trim(line.text), kLongestText);
  append_line(event.message, line.message);
  event.shape = shape.hash;
  event.progress = work_.progress();
  event.rank_steps = work_.steps_of(event.rank);
  event.is_exception = wording.is_exception;
  event.is_vague = wording.is_vague;
  // PyTorch labels only the exceptions that nothing caught.
  event.is_final = match.is_final || (line.has_global_label && wording.is_exception &&
                                      wording.severity == Severity::fatal && !line.level);
  event.follows_success = work_.is_just_done();
  if (rule.is_device_failure()) event.site = find_fault_site(line.message);
  if (rule.role == Role::likely) event.collective = find_collective(line.message);
  set_kind(event);
  return event;
}

Event EventMaker::make(const Reading& reading, const Traceback& traceback) const {
  Event event = make(reading);
  event.is_traceback = true;
  event.is_final = reading.line.has_global_label && !reading.line.level;
  event.is_relayed = traceback.is_workers;
  event.first_line = traceback.first_line;
  event.frame = traceback.site;
  event.script = traceback.script;
  if (!event.rank) event.rank = traceback.rank;
  if (event.message.find(' ') == std::string::npos && traceback.statement.starts_with("assert"))
    append_line(event.message, '(' + traceback.statement + ')');
  set_kind(event);
  return event;
}

Origin EventMaker::origin_of(const Line& line, bool reads_message) const {
  Origin origin = line.origin;
  if (reads_message && !line.has_global_label) complete_rank(origin, line.message);
  if (reads_message) complete_process(origin, line.message);
  if (work_.file_rank() && (!origin.rank || origin.has_group_rank)) {
    origin.rank = work_.file_rank();
    origin.has_group_rank = false;
  }
  return origin;
}

void EventMaker::note_process(const Reading& reading) {
  constexpr size_t kMostProcesses = 100000;
  const Line& line = reading.line;
  scan_.has_global_labels |= line.has_global_label;
  if ((!reading.wording.may_name_process && !(line.origin.rank && line.origin.pid)) ||
      scan_.ranks.size() + scan_.processes.size() >= kMostProcesses)
    return;
  const Origin origin = origin_of(line, true);
  if (!origin.rank) return;
  scan_.job_size = std::max(scan_.job_size, find_job_size(line.message).value_or(0));
  reading.shape.names_process = origin.rank != line.label || origin.pid;
  if (line.message.starts_with("MPI rank")) box_.rank = origin.rank;
  if (origin.has_group_rank && scan_.has_global_labels) return;
  scan_.ranks.insert(*origin.rank);
  if (origin.pid) scan_.processes.try_emplace({scan_.files.size() - 1, *origin.pid}, origin);
}

const Rule& unknown_error() {
  static const Rule rule{.role = Role::error};
  return rule;
}

void append_line(std::string& message, std::string_view line) {
  constexpr size_t kLongest = 400;
  line = unboxed(trim(line));
  if (line.empty() || message.size() >= kLongest) return;
  if (!message.empty()) message += ' ';
  message += shortened(line, kLongest + 1 - message.size());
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

}  // namespace sonde::logs
