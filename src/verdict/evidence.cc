// Reads all that a folder has for the verdict.
#include "base/text.h"
#include "stacks/read/inputs.h"
#include "verdict/verdict.h"

namespace sonde::verdict {
namespace {

using stacks::Process;

// Containers repeat pids, and such a pid tells no rank.
std::map<int64_t, int64_t> ranks_by_pid(const std::vector<Process>& processes) {
  std::map<int64_t, int64_t> ranks;
  for (const Process& process : processes) {
    if (process.pid && process.rank &&
        ranks.try_emplace(*process.pid, *process.rank).first->second != process.rank)
      ranks[*process.pid] = -1;
  }
  std::erase_if(ranks, [](const auto& entry) { return entry.second < 0; });
  return ranks;
}

}  // namespace

Evidence gather(const std::string& folder, const symbols::SearchPaths& paths,
                const std::vector<std::string>& rule_files, Warnings& warnings) {
  auto rules = std::make_unique<logs::Rules>(rule_files);
  stacks::Resolver resolver(paths, warnings);
  stacks::Inputs inputs = stacks::read_inputs({folder}, resolver, warnings);
  resolver.resolve(inputs.processes);
  std::set<std::string> dumps;
  for (const Process& process : inputs.processes) dumps.insert(process.source);
  for (const stacks::Flight& flight : inputs.flights) dumps.insert(flight.source);
  for (const std::string& error : inputs.errors) {
    if (!error.starts_with(folder + ": ")) warnings.add(error);
  }
  logs::Scanner scanner(*rules, {}, warnings);
  for (const std::string& path : logs::find_logs({folder}, warnings)) {
    try {
      if (!dumps.contains(path)) scanner.read_file(path);
    } catch (const Error& error) {
      warnings.add(error.what());
    }
  }
  logs::Diagnosis diagnosis = diagnose(scanner.finish(), *rules, ranks_by_pid(inputs.processes));
  if (dumps.empty() && diagnosis.scan.files.empty())
    fail("{}: no records, dumps or logs are there", folder);
  find_kernel_source(diagnosis, paths, warnings);
  Evidence evidence{std::move(rules), stacks::analyze(std::move(inputs)), std::move(diagnosis),
                    trace::find_backlogs(folder, warnings),
                    devices::find_symptoms(folder, warnings)};
  add_warnings(evidence.stacks, warnings);
  return evidence;
}

}  // namespace sonde::verdict
