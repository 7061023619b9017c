#include "comm/analyze/record_findings.h"

#include <algorithm>

#include "comm/analyze/deadlock.h"
#include "comm/analyze/known.h"

namespace sonde::comm {
namespace {

using job::Finding;
using job::Kind;
using job::RankSet;

class FindingMaker {
 public:
  FindingMaker(const PendingCalls& pending, SiteResolver& sites, const Known& known)
      : pending_(pending),
        sites_(sites),
        known_(known),
        is_deadlock_(known.has_stood_still ? is_deadlock(pending) : is_proven_deadlock(pending)),
        as_of_ns_(known.as_of_ns()) {}

  std::vector<Finding> make() {
    const std::vector<Mismatch> mismatches = find_mismatches(pending_);
    std::vector<const Pending*> lasting;
    for (const Pending& call : pending_.all()) {
      if (call.waiter && (has_lasted(call) || (known_.is_lost && !mismatches.empty())))
        lasting.push_back(&call);
    }
    if (lasting.empty()) return {};
    add_waits(lasting);
    const size_t waits = findings_.size();
    for (const Mismatch& mismatch : mismatches) add_mismatch(mismatch);
    if (is_deadlock(pending_) && findings_.size() == waits) {
      for (const Oddity& oddity : find_oddities(pending_)) add_oddity(oddity);
    }
    add_unrecorded(lasting);
    return std::move(findings_);
  }

  RankSet waiting_ranks() const { return RankSet(std::vector(waiting_.begin(), waiting_.end())); }

 private:
  // At any moment, some ranks of a healthy job wait.
  bool has_lasted(const Pending& call) const {
    const Pending::Waiter& waiter = *call.waiter;
    const auto seen = known_.waits.find(call.rank());
    if (known_.elsewhere.contains(call.rank())) return false;
    const int64_t lasted_ns = as_of_ns_ - waiter.since_ns;
    // Unless sonde has watched the job stand still, it may have been cut off in a healthy wait.
    const bool may_be_healthy = !known_.has_stood_still && known_.stopped_ns != INT64_MAX;
    if (may_be_healthy && !is_deadlock_ && (waiter.polled_ns != 0 || lasted_ns < kLongWaitNs))
      return false;
    if (seen != known_.waits.end())
      return lasted_ns >= kSecond / 2 || is_deadlock_ ||
             seen->second->basis == job::Basis::recorded;
    if (waiter.polled_ns != 0) return false;
    return (waiter.is_alone || waiter.is_main) &&
           (lasted_ns >= 2 * kSecond || (is_deadlock_ && !known_.is_running));
  }

  // Python's line is only in the stack.
  job::Site site_of(const Record& record, uint32_t offset, bool is_where_it_waits) {
    const job::Site& site = sites_.resolve(record, offset);
    const auto seen = known_.waits.find(record.rank());
    if (site.is_users && site.line != 0) return site;
    if (is_where_it_waits && seen != known_.waits.end()) return seen->second->site;
    return site.is_users ? site : job::Site();
  }

  Finding about(Kind kind, const Record& record, job::Site site) const {
    return {.kind = kind,
            .subject = {{record.rank()}, record.host(), record.header().pid},
            .site = std::move(site),
            .source = {record.source()}};
  }

  // "tag 7 from rank 2"
  static job::Message object_of(const Pending& call) {
    if (call.is_collective()) {
      const job::Message group = name_of(*call.communicator);
      return {"comm.members",
              {{"ranks", *call.awaited},
               {"group", job::nested(group.key == "comm.world" ? job::Message() : group)}}};
    }
    return {call.is_receive() ? "comm.receive" : "comm.send",
            {{"what", job::nested({call.tag() == format::kAny ? "comm.any-message" : "comm.tag",
                                   {{"tag", int64_t{call.tag()}}}})},
             {"peer", job::nested({call.needs_all ? "comm.members" : "comm.any-rank",
                                   {{"ranks", call.needs_all ? *call.awaited : RankSet()}}})},
             {"bytes", static_cast<int64_t>(call.operation.bytes)}}};
  }

  // Those that wait for the same ranks at one place are one finding, so that n ranks in a
  // collective cost the graph no more than n.
  void add_waits(const std::vector<const Pending*>& lasting) {
    constexpr int64_t kMostToldSingly = 8;
    const bool are_many = std::ranges::count_if(lasting, [](const Pending* call) {
                            return call->awaited != nullptr && !call->is_collective();
                          }) > kMostToldSingly;
    std::map<std::pair<const RankSet*, uint64_t>, size_t> shared;
    for (const Pending* call : lasting) {
      if (call->awaited == nullptr) continue;
      waiting_.insert(call->rank());
      Finding wait = wait_finding(*call);
      const uint64_t place = place_key(*call->record, call->waiter->site) + wait.site.line +
                             static_cast<int>(wait.basis);
      if (call->is_collective() || !call->needs_all) {
        const auto [entry, is_new] = shared.try_emplace({call->awaited, place}, findings_.size());
        if (!is_new) {
          join(findings_[entry->second], wait);
          continue;
        }
      }
      wait.waits_for = {.ranks = *call->awaited, .needs_all = call->needs_all};
      if (are_many && !call->is_collective()) wait.signature = std::to_string(place);
      if (wait.signature.empty())
        wait.arguments.push_back({"object", job::nested(object_of(*call))});
      findings_.push_back(std::move(wait));
    }
  }

  Finding wait_finding(const Pending& call) {
    const Pending::Waiter& waiter = *call.waiter;
    Finding wait = about(call.is_collective() ? Kind::waits_in_collective : Kind::waits_for_message,
                         *call.record, site_of(*call.record, waiter.site, true));
    wait.arguments = {{"call", std::string(waiter.call->name)}};
    wait.when = {waiter.since_ns, std::max(as_of_ns_, waiter.since_ns)};
    const bool may_end_itself =
        waiter.polled_ns != 0
            ? !known_.has_stood_still
            : !call.is_collective() && call.record->has(format::Header::has_threads);
    const bool is_exact = waiter.is_alone && !may_end_itself && call.record->is_whole() &&
                          (!call.is_collective() || call.communicator->is_exact);
    if (!is_exact) wait.basis = job::Basis::inferred;
    return wait;
  }

  static void join(Finding& into, const Finding& other) {
    into.subject.ranks.add(other.subject.ranks);
    if (into.subject.host != other.subject.host) into.subject.host.clear();
    into.subject.pid.reset();
    into.when.begin_ns = std::max(into.when.begin_ns, other.when.begin_ns);
  }

  // Only what differs is said.
  static job::Message terms(const Mismatch::Side& side, const Mismatch::Side& other) {
    const std::string_view name = side.record->call_at(side.call.site)->name;
    const bool is_same_call = name == other.record->call_at(other.call.site)->name;
    const bool has_other_root = is_same_call && side.call.root != other.call.root;
    return {"comm.terms",
            {{"call", std::string(name)},
             {"root", has_other_root ? std::to_string(side.call.root) : ""},
             {"bytes", is_same_call && !has_other_root ? std::to_string(side.call.bytes) : ""}}};
  }

  // Without a majority, neither side is the odd one.
  void add_mismatch(const Mismatch& mismatch) {
    const bool is_tie = mismatch.sides[0].ranks.size() == mismatch.sides[1].ranks.size();
    for (size_t i = is_tie && !mismatch.is_second_rarer ? 0 : 1; i < mismatch.sides.size(); ++i) {
      const Mismatch::Side& side = mismatch.sides[i];
      const Mismatch::Side& other = mismatch.sides[i == 0 ? 1 : 0];
      const auto is_open = [&](const Pending& call) {
        return call.waiter && call.communicator == mismatch.communicator &&
               call.operation.sequence == mismatch.sequence;
      };
      Finding finding =
          about(Kind::called_other, *side.record,
                site_of(*side.record, side.call.site,
                        std::ranges::any_of(pending_.of(side.record->rank()), is_open)));
      if (side.ranks.size() > 1) finding.subject = {side.ranks};
      finding.arguments = {{"own", job::nested(terms(side, other))},
                           {"other", job::nested(terms(other, side))},
                           {"others", other.ranks},
                           {"number", static_cast<int64_t>(mismatch.sequence)},
                           {"group", job::nested(name_of(*mismatch.communicator))}};
      if (is_tie) finding.basis = job::Basis::inferred;
      findings_.push_back(std::move(finding));
    }
  }

  void add_oddity(const Oddity& oddity) {
    const Pending& waiting = *oddity.waiting;
    const Record& record = *pending_.record_of(oddity.rank);
    Finding finding =
        about(Kind::waits_alone, record, site_of(*waiting.record, waiting.waiter->site, true));
    finding.arguments = {
        {"call", std::string(waiting.waiter->call->name)},
        {"object", job::nested(object_of(waiting))},
        {"others", oddity.rank == waiting.rank() ? *waiting.awaited : RankSet{waiting.rank()}}};
    if (oddity.kind == Oddity::went_on) describe_skip(oddity, finding);
    if (oddity.kind == Oddity::misdirected) {
      finding.kind = Kind::misdirected;
      finding.site = site_of(record, oddity.skipped, false);
      finding.arguments.insert(finding.arguments.end(), {{"tag", int64_t{waiting.tag()}},
                                                         {"receiver", RankSet{oddity.other}}});
    } else if (oddity.kind == Oddity::unanswered) {
      const std::span<const Pending> own = pending_.of(oddity.rank);
      finding.kind = Kind::unanswered;
      finding.site = site_of(
          record,
          std::ranges::find_if(own, [](const Pending& call) { return call.waiter.has_value(); })
              ->waiter->site,
          true);
      finding.arguments.push_back({"missing", oddity.other});
    }
    if (waiting.stray && oddity.kind <= Oddity::expects_other) describe_stray(oddity, finding);
    if (!oddity.is_clear) finding.basis = job::Basis::inferred;
    findings_.push_back(std::move(finding));
  }

  void describe_skip(const Oddity& oddity, Finding& finding) {
    const std::span<const Pending> own = pending_.of(oddity.rank);
    const Pending& now = *std::ranges::find_if(
        own, [](const Pending& call) { return call.waiter && call.is_collective(); });
    const job::Site here = site_of(*now.record, now.waiter->site, true);
    const Pending& waiting = *oddity.waiting;
    finding.kind = Kind::went_on;
    finding.site =
        oddity.model != nullptr ? sites_.resolve(*oddity.model, oddity.skipped) : job::Site();
    if (!finding.site.is_users) finding.site = {};
    const std::string skipped(oddity.model != nullptr && finding.site.is_known()
                                  ? oddity.model->call_at(oddity.skipped)->name
                                  : "");
    finding.arguments.push_back({"skipped", skipped});
    finding.arguments.push_back({"later", std::string(now.waiter->call->name)});
    finding.arguments.push_back({"here", job::nested(job::site_message(here))});
    finding.arguments.push_back(
        {"duty", job::nested({waiting.is_collective() ? "comm.joining"
                              : waiting.is_receive()  ? "comm.sending"
                                                      : "comm.receiving",
                              {{"ranks", RankSet{waiting.rank()}},
                               {"call", std::string(waiting.call->name)}}})});
    if (skipped.empty()) finding.site = here;
  }

  void describe_stray(const Oddity& oddity, Finding& finding) {
    const Pending& waiting = *oddity.waiting;
    const job::Site& sent =
        sites_.resolve(*pending_.record_of(waiting.peer()), waiting.stray->site);
    const bool is_other_tag = waiting.tag() != format::kAny && waiting.tag() != waiting.stray->tag;
    const job::Site received = site_of(*waiting.record, waiting.operation.site, true);
    const bool is_senders = oddity.kind == Oddity::sent_other;
    finding.kind = is_senders ? Kind::sent_other : Kind::expects_other;
    finding.site = is_senders ? sent : received;
    finding.arguments.push_back(
        {"there", job::nested(job::site_message(is_senders ? received : sent))});
    finding.arguments.push_back(
        {"sent", job::nested({is_other_tag ? "comm.tag" : "comm.other-communicator",
                              {{"tag", int64_t{waiting.stray->tag}}}})});
    finding.arguments.push_back({"wanted", job::nested({is_other_tag ? "comm.tag" : "comm.one",
                                                        {{"tag", int64_t{waiting.tag()}}}})});
  }

  // It may be waiting too, for all that is known.
  void add_unrecorded(const std::vector<const Pending*>& lasting) {
    std::set<const RankSet*> seen;
    std::vector<int64_t> ranks;
    RankSet odd;
    for (const Finding& finding : findings_) {
      if (finding.kind == Kind::called_other) odd.add(finding.subject.ranks);
    }
    for (const Pending* call : lasting) {
      if (call->awaited == nullptr || !seen.insert(call->awaited).second) continue;
      call->awaited->for_each([&](int64_t rank) {
        const Record* record = pending_.record_of(rank);
        const bool is_unknown =
            record == nullptr || !record->is_whole() || known_.waits.contains(rank);
        if (is_unknown && !waiting_.contains(rank) && !known_.elsewhere.contains(rank) &&
            !odd.contains(rank))
          ranks.push_back(rank);
      });
    }
    if (!ranks.empty())
      findings_.push_back({.kind = Kind::unrecorded, .subject = {RankSet(std::move(ranks))}});
  }

  const PendingCalls& pending_;
  SiteResolver& sites_;
  const Known& known_;
  bool is_deadlock_;
  int64_t as_of_ns_;
  std::set<int64_t> waiting_;
  std::vector<Finding> findings_;
};

// Whether a stack was taken before the rank began the waits that its record holds.
bool is_earlier_wait(const Finding& seen, std::span<const Pending> calls) {
  std::optional<int64_t> first_ns;
  for (const Pending& call : calls) {
    if (call.waiter) first_ns = std::min(first_ns.value_or(INT64_MAX), call.waiter->since_ns);
  }
  return first_ns && seen.when.end_ns && *seen.when.end_ns < *first_ns;
}

}  // namespace

job::Message name_of(const Communicator& communicator) {
  const uint32_t flags = communicator.views[0].second->flags;
  return {(flags & format::Group::is_world) != 0    ? "comm.world"
          : (flags & format::Group::is_file) != 0   ? "comm.file"
          : (flags & format::Group::is_window) != 0 ? "comm.window"
                                                    : "comm.communicator",
          {{"ranks", communicator.members}}};
}

void add_findings(const PendingCalls& pending, SiteResolver& sites,
                  std::vector<Finding>& findings) {
  if (pending.job().empty()) return;
  Known known(findings);
  std::erase_if(known.waits, [&](const auto& seen) {
    return is_earlier_wait(*seen.second, pending.of(seen.first));
  });
  FindingMaker maker(pending, sites, known);
  std::vector<Finding> made = maker.make();
  const auto is_unfinalized = [](const Record* record) {
    return record != nullptr && !record->has(format::Header::finalized);
  };
  if (known.has_succeeded && known.stopped_ns != INT64_MAX &&
      std::ranges::any_of(pending.job(), is_unfinalized))
    made.push_back({Kind::unfinalized});
  drop_stacks_waits(findings, maker.waiting_ranks());
  std::ranges::move(made, std::back_inserter(findings));
}

}  // namespace sonde::comm
