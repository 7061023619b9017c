#include "verdict/write/bundle.h"

#include <numeric>

#include "base/compression.h"
#include "logs/write/report.h"
#include "stacks/write/text_report.h"
#include "verdict/suspects.h"
#include "verdict/write/json.h"
#include "verdict/write/text.h"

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

std::string make_bundle(const Run& run, const Verdict& verdict, Language language,
                        const std::vector<std::string>& warnings) {
  const TextOptions options{.language = language, .with_evidence = true};
  return gzip(tar_entry("verdict.txt", verdict_text(run, verdict, options)) +
              tar_entry("verdict.json", verdict_json(verdict, language, warnings)) +
              tar_entry("stacks.txt", text_report(run.stacks(), find_suspects(run), {})) +
              tar_entry("logs.txt", diagnosis_text(run.logs(), {}, true)) +
              std::string(2 * kBlock, '\0'));
}

}  // namespace sonde::verdict
