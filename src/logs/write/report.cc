#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "logs/analyze/diagnosis.h"

namespace sonde::logs {
namespace {

std::string place_text(const Diagnosis& diagnosis, const Finding& finding) {
  return fmt::format("{}:{}", diagnosis.scan.files[finding.file], finding.line);
}

std::string origin_text(const Finding& finding) {
  std::string text;
  for (const auto& [name, value] :
       {std::pair("rank", finding.rank), {"device", finding.device}, {"pid", finding.pid}}) {
    if (value) text += fmt::format(", {} {}", name, *value);
  }
  return finding.host.empty() ? text : text + ", on " + finding.host;
}

Table counts_table(const Scan& scan) {
  Table table{
      "counts", "Records by module", {"module", "debug", "info", "event", "warning", "error"}};
  for (const auto& [module, n] : scan.counts)
    table.rows.push_back({module, n[0], n[1], n[2], n[3], n[4]});
  return table;
}

Json finding_json(const Diagnosis& diagnosis, const Finding& finding) {
  return {{"category", finding.rule->category},
          {"code", or_null(finding.code)},
          {"file", diagnosis.scan.files[finding.file]},
          {"line", finding.line},
          {"rank", or_null(finding.rank)},
          {"pid", or_null(finding.pid)},
          {"host", or_null(finding.host)},
          {"device", or_null(finding.device)},
          {"time", or_null(finding.time_ns)},
          {"text", finding.text},
          {"meaning", finding.rule->meaning}};
}

Json cause_json(const Diagnosis& diagnosis) {
  if (!diagnosis.cause) return {};
  const Site& site = diagnosis.cause->site;
  Json cause = finding_json(diagnosis, *diagnosis.cause);
  cause.update({{"rank", or_null(diagnosis.blamed_rank())},
                {"reported_by", or_null(diagnosis.cause->rank)},
                {"suspects", diagnosis.suspects},
                {"kernel", or_null(site.kernel)},
                {"core", or_null(site.core)},
                {"block", or_null(site.block)},
                {"offset", site.offset ? hex(*site.offset) : Json()},
                {"source", or_null(diagnosis.source)},
                {"advice", diagnosis.advice}});
  return cause;
}

}  // namespace

std::string headline(const Finding& finding) {
  return fmt::format("{}{}{}: {}", finding.rule->category, finding.code.empty() ? "" : " ",
                     finding.code, finding.rule->meaning);
}

std::string site_text(const Diagnosis& diagnosis) {
  const Site& site = diagnosis.cause->site;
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
  if (const std::optional<Finding>& cause = diagnosis.cause) {
    text = fmt::format("{} {}.\n  {}{}\n  {}\n", style.alarm("Cause:"),
                       style.strong(headline(*cause)), style.place(place_text(diagnosis, *cause)),
                       printable(origin_text(*cause)), style.faint(cause->text));
    if (const std::string site = site_text(diagnosis); !site.empty())
      text += "  Where: " + printable(site) + '\n';
    if (!diagnosis.suspects.empty())
      text += fmt::format("  Suspect: {}, which {}.\n", numbered("rank", diagnosis.suspects),
                          diagnosis.why_suspected);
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

std::string diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings) {
  Json rest = Json::array();
  for (const auto& [first, count, ranks] : diagnosis.follow_on) {
    rest.emplace_back(finding_json(diagnosis, first))
        .update({{"count", count}, {"ranks", or_null(number_set(ranks))}});
  }
  return dump({{"cause", cause_json(diagnosis)},
               {"follow_on", rest},
               {"lines", diagnosis.scan.lines},
               {"counts", counts_table(diagnosis.scan).json()},
               {"warnings", warnings}}) +
         '\n';
}

}  // namespace sonde::logs
