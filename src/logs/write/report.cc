#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "logs/analyze/diagnosis.h"

namespace sonde::logs {
namespace {

std::string place_text(const Diagnosis& diagnosis, const Entry& entry) {
  return fmt::format("{}:{}", diagnosis.scan.files[entry.file], entry.line);
}

std::string origin_text(const Entry& entry) {
  std::string text;
  for (const auto& [name, value] :
       {std::pair("rank", entry.rank), {"device", entry.device}, {"pid", entry.pid}}) {
    if (value) text += fmt::format(", {} {}", name, *value);
  }
  return entry.host.empty() ? text : text + ", on " + entry.host;
}

Table counts_table(const Scan& scan) {
  Table table{
      "counts", "Records by module", {"module", "debug", "info", "event", "warning", "error"}};
  for (const auto& [module, n] : scan.counts)
    table.rows.push_back({module, n[0], n[1], n[2], n[3], n[4]});
  return table;
}

Json entry_json(const Diagnosis& diagnosis, const Entry& entry) {
  return {{"category", entry.rule->category},
          {"code", or_null(entry.code)},
          {"file", diagnosis.scan.files[entry.file]},
          {"line", entry.line},
          {"rank", or_null(entry.rank)},
          {"pid", or_null(entry.pid)},
          {"host", or_null(entry.host)},
          {"device", or_null(entry.device)},
          {"time", or_null(entry.time_ns)},
          {"text", entry.text},
          {"meaning", entry.rule->meaning}};
}

Json cause_json(const Diagnosis& diagnosis) {
  if (!diagnosis.cause) return {};
  const FaultSite& site = diagnosis.cause->site;
  Json suspects = Json::array();
  diagnosis.suspects.ranks.for_each([&](int64_t rank) { suspects.push_back(rank); });
  Json cause = entry_json(diagnosis, *diagnosis.cause);
  cause.update({{"rank", or_null(diagnosis.blamed_rank())},
                {"reported_by", or_null(diagnosis.cause->rank)},
                {"suspects", suspects},
                {"kernel", or_null(site.kernel)},
                {"core", or_null(site.core)},
                {"block", or_null(site.block)},
                {"offset", site.offset ? hex(*site.offset) : Json()},
                {"source", or_null(diagnosis.source)},
                {"advice", diagnosis.advice}});
  return cause;
}

}  // namespace

std::string headline(const Entry& entry) {
  return fmt::format("{}{}{}: {}", entry.rule->category, entry.code.empty() ? "" : " ", entry.code,
                     entry.rule->meaning);
}

std::string site_text(const Diagnosis& diagnosis) {
  const FaultSite& site = diagnosis.cause->site;
  std::string text = site.kernel.empty() ? "" : ", kernel " + site.kernel;
  if (site.core) text += fmt::format(", core {}", *site.core);
  if (site.block) text += fmt::format(", block {}", *site.block);
  if (site.offset) text += fmt::format(", offset {:#x}", *site.offset);
  if (!diagnosis.source.empty()) text += ", at " + diagnosis.source;
  if (!site.reason.empty()) text += ", " + site.reason;
  return text.erase(0, 2);
}

std::string diagnosis_text(const Diagnosis& diagnosis, const Style& style, bool everything) {
  constexpr size_t kRows = 12;
  std::string text =
      fmt::format("No cause was found in {} of {}.\n", counted(diagnosis.scan.lines, "line"),
                  counted(diagnosis.scan.files.size(), "file"));
  if (const std::optional<Entry>& cause = diagnosis.cause) {
    text = fmt::format("{} {}.\n  {}{}\n  {}\n", style.alarm("Cause:"),
                       style.strong(headline(*cause)), style.place(place_text(diagnosis, *cause)),
                       printable(origin_text(*cause)), style.faint(cause->text));
    if (const std::string site = site_text(diagnosis); !site.empty())
      text += "  Where: " + printable(site) + '\n';
    if (const auto& [ranks, timed_out_earlier] = diagnosis.suspects; !ranks.empty())
      text += fmt::format("  Suspect: rank{} {}, which {}.\n", ranks.size() > 1 ? "s" : "",
                          ranks.text(),
                          timed_out_earlier ? "timed out at an earlier collective than the others"
                                            : "did not time out");
    text += "  Next: " + printable(diagnosis.advice) + '\n';
  }
  Table rest{"", "Follow-on errors", {"count", "ranks", "first", "what"}};
  for (const auto& [first, count, ranks] : diagnosis.follow_on) {
    const bool is_known = first.rule->role != Role::unknown &&
                          first.rule->role != Role::exception && first.rule->role != Role::noise;
    rest.rows.push_back({count, number_set(ranks), place_text(diagnosis, first),
                         is_known ? headline(first) : shortened(first.text, 160)});
  }
  for (const std::string& table : {rest.text(style, everything ? SIZE_MAX : kRows),
                                   counts_table(diagnosis.scan).text(style)}) {
    if (!table.empty()) text += '\n' + table;
  }
  return text;
}

Json diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings) {
  Json rest = Json::array();
  for (const auto& [first, count, ranks] : diagnosis.follow_on) {
    rest.emplace_back(entry_json(diagnosis, first))
        .update({{"count", count}, {"ranks", or_null(number_set(ranks))}});
  }
  return {{"cause", cause_json(diagnosis)},
          {"follow_on", rest},
          {"lines", diagnosis.scan.lines},
          {"counts", counts_table(diagnosis.scan).json()},
          {"warnings", warnings}};
}

}  // namespace sonde::logs
