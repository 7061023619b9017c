#include "comm/analyze/known.h"

#include "base/system.h"

namespace sonde::comm {
namespace {

using job::Finding;
using job::Kind;

bool is_of_one_rank(const Finding& finding) {
  return finding.subject.ranks.size() == 1 && !finding.subject.is_helper;
}

bool waits_for_ranks(const Finding& finding) {
  return finding.kind == Kind::waits_in_collective || finding.kind == Kind::waits_for_message;
}

bool is_elsewhere(const Finding& finding) {
  return (finding.kind_class() == job::KindClass::position && finding.kind != Kind::unheard) ||
         finding.kind == Kind::crashed || finding.kind == Kind::aborted ||
         finding.kind == Kind::called_abort;
}

}  // namespace

Known::Known(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    const job::KindClass kind_class = finding.kind_class();
    is_running |= finding.kind == Kind::job_running || finding.kind == Kind::job_silent;
    has_stood_still |= finding.kind == Kind::job_silent || finding.kind == Kind::timeout_order;
    has_succeeded |= finding.kind == Kind::job_succeeded;
    is_lost |= finding.kind == Kind::job_lost;
    has_failed |= finding.kind == Kind::job_failed;
    has_aborted_in_communication |= finding.kind == Kind::aborted_in_communication;
    if (kind_class == job::KindClass::order && finding.when.end_ns)
      stopped_ns = std::min(stopped_ns, *finding.when.end_ns);
    if (kind_class != job::KindClass::state)
      last_ns = std::max(last_ns, finding.when.end_ns.value_or(0));
    if (!is_of_one_rank(finding)) continue;
    if (waits_for_ranks(finding)) waits[finding.subject.ranks.first()] = &finding;
    if (is_elsewhere(finding)) elsewhere.insert(finding.subject.ranks.first());
  }
}

int64_t Known::as_of_ns() const {
  return stopped_ns != INT64_MAX ? stopped_ns : is_running ? wall_clock_ns() : last_ns;
}

void drop_stacks_waits(std::vector<Finding>& findings, const job::RankSet& ranks) {
  std::erase_if(findings, [&](const Finding& finding) {
    return (waits_for_ranks(finding) || finding.kind == Kind::unheard) && is_of_one_rank(finding) &&
           ranks.contains(finding.subject.ranks.first());
  });
}

}  // namespace sonde::comm
