#include <numeric>

#include "base/compression.h"
#include "base/json.h"
#include "base/text.h"
#include "stacks/write/text_report.h"
#include "verdict/verdict.h"

namespace sonde::verdict {
namespace {

constexpr size_t kBlock = 512;

std::string tar_entry(std::string_view name, std::string content) {
  std::string header = fmt::format("sonde-report/{}", name);
  header.resize(100);
  header += fmt::format("{0:07o}{1}{2:07o}{1}{2:07o}{1}{3:011o}{1}{4:011o}{1}        0", 0644, '\0',
                        0, content.size(), std::time(nullptr));
  header.resize(kBlock);
  header.replace(257, 8, fmt::format("ustar{}00", '\0'));
  header.replace(148, 7,
                 fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0), '\0'));
  content.resize(align_up(content.size(), kBlock));
  return header + content;
}

}  // namespace

std::string verdict_text(const Verdict& verdict, const Style& style) {
  std::string title = "Verdict: " + verdict.outcome;
  if (verdict.rank) title += fmt::format(", rank {}", *verdict.rank);
  if (!verdict.host.empty()) title += " on " + verdict.host;
  std::string text =
      fmt::format("{}\n  {}\n", verdict.outcome == "ok" ? style.strong(title) : style.alarm(title),
                  printable(verdict.summary));
  for (const auto& [heading, lines] :
       {std::pair("Evidence", &verdict.evidence), {"Next steps", &verdict.next_steps}}) {
    if (!lines->empty()) text += style.strong(heading) + '\n';
    for (const std::string& line : *lines) text += "  - " + printable(line) + '\n';
  }
  return text;
}

std::string verdict_json(const Verdict& verdict, const std::vector<std::string>& warnings) {
  return dump({{"outcome", verdict.outcome},
               {"host", or_null(verdict.host)},
               {"rank", or_null(verdict.rank)},
               {"summary", verdict.summary},
               {"evidence", verdict.evidence},
               {"next_steps", verdict.next_steps},
               {"warnings", warnings}}) +
         '\n';
}

std::string make_bundle(const Evidence& evidence, const Verdict& verdict,
                        const std::vector<std::string>& warnings) {
  return gzip(tar_entry("verdict.txt", verdict_text(verdict, {})) +
              tar_entry("verdict.json", verdict_json(verdict, warnings)) +
              tar_entry("stacks.txt", text_report(evidence.stacks, {})) +
              tar_entry("logs.txt", diagnosis_text(evidence.logs, {}, true)) +
              std::string(2 * kBlock, '\0'));
}

}  // namespace sonde::verdict
