// The stacks of a whole job, and those of one rank.
#include "base/json.h"
#include "serve/pages/frames.h"
#include "serve/pages/routes.h"
#include "serve/pages/statements.h"
#include "stacks/analyze/exit_groups.h"
#include "stacks/failure.h"
#include "stacks/names.h"
#include "stacks/write/json_report.h"
#include "verdict/overview/rank_states.h"

namespace sonde::serve {
namespace {

class StacksPage {
 public:
  StacksPage(const Evidence& evidence, job::Language language)
      : evidence_(evidence),
        analysis_(evidence.run().stacks()),
        language_(language),
        culprits_(verdict::culprits_of(evidence.verdict())) {}

  // `crashes` and the keys of `tree` that `sonde analyze` has too are also for scripts.
  Json json() {
    constexpr size_t kMostShown = 20;
    add_crashes();
    for (const auto& [finding, exits] : stacks::group_exits(analysis_))
      add(finding, exits, nullptr);
    add_living_causes();
    std::ranges::stable_sort(shown_, std::greater(), &Shown::is_suspect);
    Json page = stacks::overview_json(analysis_);
    Json& list = page["processes"] = Json::array();
    for (const Shown& one : std::span(shown_).first(std::min(shown_.size(), kMostShown))) {
      list.emplace_back(process_json(*one.process, one.thread))
          .update({{"statement", statement_json(one.finding, language_)},
                   {"alike", one.alike},
                   {"suspect", one.is_suspect}});
    }
    page["more"] = shown_.size() - list.size();
    for (size_t i = 0; i < analysis_.tree.size(); ++i) describe(analysis_.tree[i], page["tree"][i]);
    return page;
  }

 private:
  struct Shown {
    job::Finding finding;
    const stacks::Process* process = nullptr;
    const stacks::Thread* thread = nullptr;
    size_t alike = 0;
    bool is_suspect = false;
  };

  bool is_suspect(const stacks::Process& process) const {
    if (process.rank) return culprits_.contains(*process.rank);
    return std::ranges::any_of(evidence_.verdict().suspects, [&](const job::Finding& suspect) {
      return suspect.subject.pid == process.pid && suspect.subject.host == process.host;
    });
  }

  void add(job::Finding finding, const std::vector<const stacks::Process*>& alike,
           const stacks::Thread* thread) {
    shown_.push_back(
        {std::move(finding), alike[0], thread, alike.size() - 1,
         alike[0]->attempt == analysis_.roster.last_attempt() && is_suspect(*alike[0])});
  }

  void add_crashes() {
    std::map<std::string_view, const job::Finding*> ends;
    for (const job::Finding& finding : evidence_.run().findings()) {
      if (finding.kind_class() == job::KindClass::end) ends.emplace(finding.source.file, &finding);
    }
    for (const stacks::Group& group : analysis_.groups) {
      std::vector<const stacks::Process*> alike;
      for (const size_t member : group.members) alike.push_back(&analysis_.processes[member]);
      const stacks::Process& first = *alike[0];
      job::Finding plain = finding_about(first, job::Kind::crashed);
      plain.arguments = {{"signal", first.signal ? stacks::signal_name(first.signal->number) : ""}};
      add(ends.contains(first.source) ? *ends[first.source] : plain, alike, first.crashed_thread());
    }
  }

  void add_living_causes() {
    for (const job::Finding& cause : evidence_.verdict().causes) {
      const auto [process, thread] = stacks::stack_of(analysis_, cause);
      if (thread != nullptr && std::ranges::count(shown_, process, &Shown::process) == 0)
        add(cause, {process}, thread);
    }
  }

  void describe(const stacks::TreeNode& node, Json& json) const {
    if (node.level == nullptr) return;
    json.update(frame_json(*node.process, *node.frame, *node.level));
    json["suspect"] = std::ranges::all_of(node.members, [&](uint32_t member) {
      return is_suspect(analysis_.processes[analysis_.members[member].lead]);
    });
    for (const stacks::Thread& thread : node.process->threads) {
      const stacks::Frame* first = thread.frames.data();
      if (node.threads == 1 && std::less_equal()(first, node.frame) &&
          std::less()(node.frame, first + thread.frames.size()))
        json.update({{"tid", or_null(thread.tid)}, {"name", or_null(thread.name)}});
    }
  }

  const Evidence& evidence_;
  const stacks::Analysis& analysis_;
  job::Language language_;
  job::RankSet culprits_;
  std::vector<Shown> shown_;
};

}  // namespace

std::string stacks_of(Evidence& evidence, const Query& query) {
  return dump(StacksPage(evidence, query.language()).json());
}

// Its processes of the last attempt: those that failed, the one that does its work, and the rest.
std::string rank_of(Evidence& evidence, const Query& query) {
  constexpr size_t kMostProcesses = 32;
  const stacks::Analysis& analysis = evidence.run().stacks();
  const std::optional rank = query.number("rank");
  const auto member = std::ranges::find(analysis.members, rank, &stacks::Member::rank);
  const stacks::Process* lead =
      member != analysis.members.end() ? &analysis.processes[member->lead] : nullptr;
  std::vector<const stacks::Process*> found;
  for (const auto* list :
       {&analysis.exits, &analysis.failed_threads, &analysis.processes, &analysis.near_limit}) {
    for (const stacks::Process& process : *list) {
      if (process.rank == rank && process.attempt == analysis.roster.last_attempt() &&
          (process.has_stacks() || process.failure || !process.why_no_stacks.empty()))
        found.push_back(&process);
    }
  }
  std::ranges::stable_sort(found, std::greater(), [&](const stacks::Process* process) {
    return std::pair(process->has_crashed() || (process->failure && !process->failure->alarm),
                     process == lead);
  });
  Json processes = Json::array();
  for (const stacks::Process* process :
       std::span(found).first(std::min(found.size(), kMostProcesses)))
    processes.push_back(
        process_json(*process, process == lead ? member->thread : process->crashed_thread()));
  return dump({{"processes", processes}, {"more", found.size() - processes.size()}});
}

}  // namespace sonde::serve
