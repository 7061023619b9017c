#include "verdict/write/bundle.h"

#include "base/tar.h"
#include "logs/write/report.h"
#include "stacks/write/text_report.h"
#include "verdict/suspects.h"
#include "verdict/write/json.h"
#include "verdict/write/text.h"

namespace sonde::verdict {

std::string make_bundle(const Run& run, const Verdict& verdict, Language language,
                        const std::vector<std::string>& warnings) {
  const TextOptions options{.language = language, .with_evidence = true};
  return pack_tar({{"sonde-report/verdict.txt", verdict_text(run, verdict, options)},
                   {"sonde-report/verdict.json", verdict_json(verdict, language, warnings)},
                   {"sonde-report/stacks.txt", text_report(run.stacks(), find_suspects(run), {})},
                   {"sonde-report/logs.txt", diagnosis_text(run.logs(), {}, true)}});
}

}  // namespace sonde::verdict
