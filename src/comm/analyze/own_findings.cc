#include "comm/analyze/own_findings.h"

#include <algorithm>

#include "comm/analyze/findings.h"
#include "comm/analyze/known.h"

namespace sonde::comm {
namespace {

using job::Finding;
using job::Kind;
using job::RankSet;

bool has_stood_still(const std::vector<Flight>& flights, const Known& known) {
  const int64_t last_ns = last_call_ns(flights);
  const bool is_called_off = known.stopped_ns != INT64_MAX || !known.has_failed;
  const int64_t long_enough = known.has_stood_still || !is_called_off ? kSecond : kLongWaitNs;
  return last_ns != 0 && known.as_of_ns() - last_ns >= long_enough;
}

// These dumps have no frames, so the place is the one that the ranks' stacks agree on.
job::Site common_site(const job::RankSet& ranks, const Known& known) {
  std::optional<job::Site> common;
  bool agree = true;
  ranks.for_each([&](int64_t rank) {
    const auto wait = known.waits.find(rank);
    if (wait == known.waits.end()) return;
    const job::Site& site = wait->second->site;
    agree &= !common || (common->file == site.file && common->line == site.line);
    common = site;
  });
  return agree && common ? *common : job::Site();
}

// A stack says where such a rank is instead, which tells more.
void leave_to_stacks(Finding& finding, const Known& known) {
  if (finding.kind != Kind::never_queued && finding.kind != Kind::never_posted &&
      finding.kind != Kind::undumped)
    return;
  job::RankSet rest;
  finding.subject.ranks.for_each([&](int64_t rank) {
    if (!known.elsewhere.contains(rank)) rest.add(rank);
  });
  finding.subject.ranks = rest;
}

}  // namespace

void add_findings(const std::vector<Flight>& flights, std::vector<Finding>& findings) {
  if (flights.empty()) return;
  const Known known(findings);
  const bool is_still = has_stood_still(flights, known);
  std::vector<Finding> made = findings_of(flights);
  // A library may give up at once on a call that does not match.
  const bool is_refused = known.has_aborted_in_communication &&
                          std::ranges::count(made, Kind::mismatched, &Finding::kind) > 0;
  if (!is_still && !is_refused) return;
  job::RankSet waiting;
  for (Finding& finding : made) {
    leave_to_stacks(finding, known);
    const int64_t* behind = finding.argument<int64_t>("behind");
    if (behind != nullptr && *behind == 0) finding.site = common_site(finding.subject.ranks, known);
    const bool waits =
        finding.kind_class() == job::KindClass::wait || finding.kind == Kind::mismatched;
    if (waits && finding.site.is_known()) waiting.add(finding.subject.ranks);
  }
  std::erase_if(made, [&](const Finding& finding) {
    return finding.subject.ranks.empty() || (!is_still && finding.kind != Kind::mismatched);
  });
  // Such a rank waits for another in turn, and nothing says for which.
  RankSet in_message;
  for (const auto& [rank, wait] : known.waits) {
    if (wait->kind == Kind::waits_for_message && !waiting.contains(rank))
      in_message.add(RankSet{rank});
  }
  for (Finding& finding : made) {
    if (finding.kind == Kind::never_queued && finding.subject.ranks.without(in_message).empty())
      finding = {Kind::unrecorded, {finding.subject.ranks}};
  }
  drop_stacks_waits(findings, waiting);
  std::ranges::move(made, std::back_inserter(findings));
}

}  // namespace sonde::comm
