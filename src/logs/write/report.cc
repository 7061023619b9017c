#include "logs/write/report.h"

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"

namespace sonde::logs {
namespace {

std::string place_text(const Diagnosis& diagnosis, const Event& event) {
  return fmt::format("{}:{}", diagnosis.scan.files[event.file].name, event.line);
}

std::string origin_text(const Event& event) {
  std::string text;
  for (const auto& [name, value] :
       {std::pair("rank", event.rank), {"device", event.device}, {"pid", event.pid}}) {
    if (value) text += fmt::format(", {} {}", name, *value);
  }
  return event.host.empty() ? text : text + ", on " + event.host;
}

Table counts_table(const Scan& scan) {
  Table table{
      "counts", "Records by module", {"module", "debug", "info", "event", "warning", "error"}};
  for (const auto& [module, n] : scan.counts)
    table.rows.push_back({module, n[0], n[1], n[2], n[3], n[4]});
  return table;
}

// A rule for a whole class of messages says less than the message does.
bool is_told_by_rule(const Event& event) {
  const bool is_general =
      event.rule->category == "unknown" && event.code.empty() && event.role() <= Role::wrapper;
  return !event.rule->meaning.empty() && event.role() > Role::error && !is_general;
}

std::string_view without_full_stop(std::string_view text) {
  return text.substr(0, text.find_last_not_of(". ") + 1);
}

// "device-fault 0x800000: A kernel faulted on an AI Core", or else the message itself.
std::string headline(const Event& event, size_t longest) {
  if (!is_told_by_rule(event)) return shortened(event.message, longest);
  if (event.rule->category == "unknown" && event.code.empty()) return event.rule->meaning;
  return fmt::format("{}{}{}: {}", event.rule->category, event.code.empty() ? "" : " ", event.code,
                     event.rule->meaning);
}

std::string frame_text(const job::Site& frame) {
  const std::string place = fmt::format("{}:{}", frame.file, frame.line);
  return frame.function.empty() ? place : fmt::format("{} at {}", frame.function, place);
}

std::string cause_text(const Diagnosis& diagnosis, const Style& style) {
  const Event& cause = *diagnosis.cause;
  const std::string title = headline(cause, 400);
  std::string text = fmt::format(
      "{} {}{}\n  {}{}\n", style.alarm(diagnosis.ranking.is_sure ? "Cause:" : "Possible cause:"),
      style.strong(title), is_told_by_rule(cause) ? "." : "",
      style.place(place_text(diagnosis, cause)), printable(origin_text(cause)));
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {}: {}\n", label, printable(value));
  };
  if (is_told_by_rule(cause)) {
    const bool is_joined = cause.text.find(cause.message.substr(0, 300)) == std::string::npos;
    text += "  " + style.faint(is_joined ? cause.message : cause.text) + '\n';
  }
  add("In", cause.frame.is_known() ? frame_text(cause.frame) : "");
  add("Which led to", shortened(cause.led_to, 200));
  add("Where", site_text(diagnosis));
  if (const auto& [ranks, timed_out_earlier] = diagnosis.suspects; !ranks.empty())
    add("Suspect",
        fmt::format("rank{} {}, which {}.", ranks.size() > 1 ? "s" : "", ranks.text(),
                    timed_out_earlier ? "timed out at an earlier collective than the others"
                                      : "did not time out"));
  for (size_t i = 1; i < diagnosis.ranking.candidates.size(); ++i) {
    const Event& rival = diagnosis.scan.events[diagnosis.ranking.candidates[i]];
    add("Or", fmt::format("{} ({})", shortened(rival.message, 200), place_text(diagnosis, rival)));
  }
  if (cause.rule->is_known()) add("Next", diagnosis.advice);
  return text;
}

std::string ending_text(const Diagnosis& diagnosis) {
  const Scan& scan = diagnosis.scan;
  std::string text;
  if (!diagnosis.cause) {
    text = fmt::format("No cause was found in {} of {}.\n", counted(scan.lines, "line"),
                       counted(scan.files.size(), "file"));
    const auto& success = diagnosis.aftermath.success;
    text += success ? fmt::format("The job ran to its end, as {}:{} says.\n",
                                  printable(scan.files[success->first].name), success->second)
                    : "The log stops without a word of success or failure.\n";
  }
  if (diagnosis.runs > 1) {
    text += fmt::format("This is the last of {} runs in the log.", diagnosis.runs);
    if (diagnosis.earlier_failure) {
      const Event& earlier = scan.events[*diagnosis.earlier_failure];
      text +=
          printable(fmt::format(" An earlier one failed with \"{}\" ({}).",
                                shortened(earlier.message, 120), place_text(diagnosis, earlier)));
    }
    text += '\n';
  }
  return text;
}

Table follow_on_table(const Diagnosis& diagnosis, bool are_live) {
  Table table{"",
              are_live ? "Follow-on errors" : "Errors that the job outlived",
              {"count", "ranks", "first", "what"}};
  for (const auto& [index, count, ranks, is_live] : diagnosis.follow_on) {
    const Event& first = diagnosis.scan.events[index];
    if (is_live != are_live) continue;
    const bool is_quoted = first.role() <= Role::pointer;
    table.rows.push_back({count, shortened(number_set(ranks), 40), place_text(diagnosis, first),
                          is_quoted ? shortened(first.message, 160) : headline(first, 160)});
  }
  return table;
}

Json event_json(const Diagnosis& diagnosis, const Event& event) {
  const job::Site& site = event.frame;
  return {{"category", event.rule->category},
          {"code", or_null(event.code)},
          {"file", diagnosis.scan.files[event.file].name},
          {"line", event.line},
          {"rank", or_null(event.rank)},
          {"pid", or_null(event.pid)},
          {"host", or_null(event.host)},
          {"device", or_null(event.device)},
          {"time", or_null(event.time_ns)},
          {"text", event.text},
          {"message", event.message},
          {"meaning", is_told_by_rule(event) ? event.rule->meaning
                                             : std::string(without_full_stop(event.message))},
          {"frame", site.is_known() ? Json{{"function", or_null(site.function)},
                                           {"file", site.file},
                                           {"line", site.line}}
                                    : Json()}};
}

Json cause_json(const Diagnosis& diagnosis) {
  if (!diagnosis.cause) return {};
  const FaultSite& site = diagnosis.cause->site;
  Json suspects = Json::array();
  diagnosis.suspects.ranks.for_each([&](int64_t rank) { suspects.push_back(rank); });
  Json cause = event_json(diagnosis, *diagnosis.cause);
  cause.update({{"rank", or_null(diagnosis.blamed_rank())},
                {"reported_by", or_null(diagnosis.cause->rank)},
                {"suspects", suspects},
                {"kernel", or_null(site.kernel)},
                {"core", or_null(site.core)},
                {"block", or_null(site.block)},
                {"offset", site.offset ? hex(*site.offset) : Json()},
                {"source", or_null(diagnosis.source)},
                {"led_to", or_null(diagnosis.cause->led_to)},
                {"confidence", diagnosis.ranking.is_sure ? "likely" : "unknown"},
                {"advice", diagnosis.advice}});
  return cause;
}

}  // namespace

std::string diagnosis_text(const Diagnosis& diagnosis, const Style& style, bool everything) {
  std::string text = (diagnosis.cause ? cause_text(diagnosis, style) : "") + ending_text(diagnosis);
  for (const std::string& table :
       {follow_on_table(diagnosis, true).text(style, everything ? SIZE_MAX : 12),
        follow_on_table(diagnosis, false).text(style, everything ? SIZE_MAX : 5),
        counts_table(diagnosis.scan).text(style)}) {
    if (!table.empty()) text += '\n' + table;
  }
  return text;
}

Json diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings) {
  const std::vector<Event>& events = diagnosis.scan.events;
  Json rest = Json::array();
  for (const auto& [first, count, ranks, is_live] : diagnosis.follow_on) {
    rest.emplace_back(event_json(diagnosis, events[first]))
        .update({{"count", count}, {"ranks", or_null(number_set(ranks))}, {"outlived", !is_live}});
  }
  Json candidates = Json::array();
  for (const size_t index : diagnosis.ranking.candidates)
    candidates.push_back(event_json(diagnosis, events[index]));
  return {{"ending", kEndingNames[static_cast<size_t>(diagnosis.ending)]},
          {"runs", diagnosis.runs},
          {"cause", cause_json(diagnosis)},
          {"candidates", candidates},
          {"follow_on", rest},
          {"lines", diagnosis.scan.lines},
          {"counts", counts_table(diagnosis.scan).json()},
          {"warnings", warnings}};
}

}  // namespace sonde::logs
