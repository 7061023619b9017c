// One answer from all the evidence on a job.
#pragma once

#include "devices/samples.h"
#include "logs/analyze/diagnosis.h"
#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"
#include "trace/read/recording.h"

namespace sonde::verdict {

struct Evidence {
  std::unique_ptr<logs::Rules> rules;
  stacks::Analysis stacks;
  logs::Diagnosis logs;
  std::vector<trace::Backlog> backlogs;
  std::vector<devices::Symptom> symptoms;
};

// Reads the records, dumps and logs in a folder. What cannot be read adds a warning.
Evidence gather(const std::string& folder, const symbols::SearchPaths& paths,
                const std::vector<std::string>& rule_files, Warnings& warnings);

struct Verdict {
  std::string outcome;  // "ok", "crash", "hang", "error" or "killed".
  std::string host;
  std::optional<int64_t> rank;
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<std::string> next_steps;
};

Verdict judge(const Evidence& evidence, const std::string& folder);

std::string verdict_text(const Verdict& verdict, const Style& style);
std::string verdict_json(const Verdict& verdict, const std::vector<std::string>& warnings);

// A .tar.gz of the reports. It has no environment, registers or other memory of the job.
std::string make_bundle(const Evidence& evidence, const Verdict& verdict,
                        const std::vector<std::string>& warnings);

}  // namespace sonde::verdict
