// The first page: the verdict, the ranks, who waits for whom, and the steps.
#include "base/json.h"
#include "serve/pages/frames.h"
#include "serve/pages/rank_map.h"
#include "serve/pages/routes.h"
#include "serve/pages/statements.h"
#include "stacks/analyze/findings.h"
#include "verdict/overview/moments.h"
#include "verdict/overview/wait_groups.h"
#include "verdict/performance.h"
#include "verdict/write/json.h"

namespace sonde::serve {
namespace {

Json sentences_json(const verdict::Verdict& verdict, job::Language language) {
  const verdict::Sentences all = sentences_of(verdict, language);
  Json parts;
  for (const auto& [key, statements] : {std::pair("summary", &all.summary),
                                        {"victims", &all.victims},
                                        {"remarks", &all.remarks},
                                        {"context", &all.context},
                                        {"advice", &all.advice}}) {
    Json& list = parts[key] = Json::array();
    for (const verdict::Statement& statement : *statements)
      list.push_back(statement_json(statement, language));
  }
  return parts;
}

Json cause_stack_json(const Evidence& evidence) {
  for (const job::Finding& cause : evidence.verdict().causes) {
    const auto [process, thread] = stacks::stack_of(evidence.run().stacks(), cause);
    if (thread == nullptr) continue;
    Json json = process_json(*process);
    json["threads"].push_back(thread_json(*process, *thread));
    return json;
  }
  return {};
}

// What one of a mixed group waits for is not true of all.
Json waits_json(const Evidence& evidence, job::Language language) {
  const verdict::Run& run = evidence.run();
  const auto [groups, left_out] = group_waits(run.roster(), run.findings(), evidence.verdict());
  Json list = Json::array();
  for (const verdict::WaitGroup& group : groups) {
    job::Finding told = group.finding;
    told.subject.host.clear();
    if (group.is_mixed && !told.subject.ranks.empty())
      told.subject.ranks = {told.subject.ranks.first()};
    const job::Subject& subject = group.finding.subject;
    list.push_back({{"statement", statement_json(told, language)},
                    {"ranks", or_null(subject.is_helper ? "" : subject.ranks.text())},
                    {"suspect", group.is_suspect},
                    {"mixed", group.is_mixed},
                    {"awaited", group.awaited},
                    {"inferred", group.is_inferred}});
  }
  return {{"groups", list}, {"more", left_out}};
}

// Times are from the job's start.
Json steps_json(const Evidence& evidence, const job::Steps& steps) {
  constexpr const char* kSources[] = {"", "count", "collectives", "progress", "marks"};
  Json points = Json::array();
  for (const job::StepPoint& point : steps.points)
    points.push_back({point.time_ns - evidence.begin_ns(), point.steps});
  Json moments = Json::array();
  for (const auto& [what, time_ns] : moments_of(evidence.run().roster(), evidence.verdict())) {
    if (evidence.begin_ns() != 0)
      moments.push_back(
          {{"what", verdict::kMomentNames[what]}, {"at", time_ns - evidence.begin_ns()}});
  }
  return {{"source", or_null(kSources[steps.source])}, {"points", points}, {"moments", moments}};
}

Json job_json(const Evidence& evidence) {
  const stacks::Analysis& analysis = evidence.run().stacks();
  const auto is_rank = [](const stacks::Process& process) {
    return process.rank && !process.inherits_rank && !process.is_shell();
  };
  const auto rank = std::ranges::find_if(analysis.processes, is_rank);
  const std::string_view program = rank != analysis.processes.end() ? rank->short_name()
                                   : !analysis.supervisors.empty()
                                       ? analysis.supervisors[0].short_name()
                                       : "";
  return {{"program", or_null(program)},
          {"started_ms", unless_zero(evidence.begin_ns() / 1'000'000)},
          {"duration", evidence.end_ns() - evidence.begin_ns()}};
}

// When stacks were last taken of living processes.
Json snapshot_json(const Evidence& evidence) {
  std::optional<int64_t> time_ns;
  for (const stacks::Process& process : evidence.run().stacks().processes) {
    if (process.is_live && process.has_stacks()) time_ns = std::max(time_ns, process.time_ns);
  }
  if (time_ns <= 0) return {};
  return {{"at", *time_ns - evidence.begin_ns()},
          {"outlived", evidence.run().has_outlived_stacks()}};
}

verdict::Performance performance_or_none(Evidence& evidence) try {
  return performance_of(evidence.run(), evidence.warnings);
} catch (const Error& error) {
  evidence.warnings.add(error.what());
  return {};
}

}  // namespace

std::string verdict_of(Evidence& evidence, const Query& query) {
  return verdict_json(evidence.verdict(), query.language(), evidence.warnings.list());
}

std::string overview_of(Evidence& evidence, const Query& query) {
  const verdict::Verdict& verdict = evidence.verdict();
  const job::Language language = query.language();
  const verdict::Performance performance = performance_or_none(evidence);
  Json page = sentences_json(verdict, language);
  page["ranks"] = rank_map_json(evidence, performance);
  page.update(
      {{"title", title_of(verdict, language)},
       {"outcome", name_of(verdict.outcome)},
       {"state", name_of(verdict.state)},
       {"confidence", name_of(verdict.confidence)},
       {"slow", verdict.slow ? Json{{"ranks", or_null(verdict.slow->ranks.text())}} : Json()},
       {"profiled", !evidence.run().profiles().empty()},
       {"job", job_json(evidence)},
       {"snapshot", snapshot_json(evidence)},
       {"stack", cause_stack_json(evidence)},
       {"waits", waits_json(evidence, language)},
       {"steps", steps_json(evidence, performance.steps)},
       {"warnings", evidence.warnings.list()}});
  return dump(page);
}

}  // namespace sonde::serve
