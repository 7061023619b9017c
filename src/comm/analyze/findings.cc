#include "comm/analyze/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "comm/analyze/groups.h"
#include "job/runtimes.h"

namespace sonde::comm {
namespace {

using job::Finding;
using job::Kind;
using job::RankSet;

// By the place of their call among those of its rank.
using Ordered = std::multimap<int64_t, Finding>;

// In these, ranks may pass inputs of different shapes.
bool may_differ(std::string_view name) {
  name.remove_prefix(name.find(':') + 1);
  return job::Words("all_to_all alltoall barrier").occur_in(name) ||
         job::Words("gather scatter all_gather reduce_scatter").has(name);
}

std::string call_text(const Call& call) {
  if (may_differ(call.name) || call.shapes.empty()) return call.name;
  return fmt::format("{} {}", call.name, call.shapes);
}

bool has_open_work(const Flight& flight) {
  return std::ranges::any_of(flight.groups, [](const Group& group) {
    return !group.open_transfers.empty() ||
           std::ranges::any_of(group.collectives, [](const auto& entry) {
             return entry.second.state != Call::completed;
           });
  });
}

class GroupFindings {
 public:
  GroupFindings(const GroupView& view, Ordered& findings) : view_(view), findings_(findings) {
    for (const auto& [rank, progress] : view.by_rank) {
      dumped_.add(rank);
      completed_ = std::max(completed_, progress.completed);
      if (progress.first_open) open_ = std::min(open_.value_or(INT64_MAX), *progress.first_open);
    }
  }

  bool is_open() const { return open_.has_value(); }

  // Gloo retires a collective that has timed out, so where nothing is open in any group, a rank
  // that has queued more than another was waiting.
  void add_collectives(bool is_any_open) {
    const std::optional<int64_t> uneven = first_uneven();
    if (!open_ && (!uneven || is_any_open)) return;
    if (add_mismatch(uneven ? *uneven : *open_)) return;
    add_lagging_devices();
    if (uneven) return add_uneven(*uneven);
    add_even(*open_);
  }

  void add_transfers() {
    std::set<std::tuple<int64_t, int64_t, bool>> posted;
    for_each_transfer([&](int64_t rank, const Transfer& transfer) {
      posted.emplace(rank, peer_of(rank, transfer).value_or(-1), transfer.is_send);
    });
    for_each_transfer([&](int64_t rank, const Transfer& transfer) {
      const std::optional<int64_t> peer = peer_of(rank, transfer);
      const bool is_missing = peer && !posted.contains({*peer, rank, !transfer.is_send});
      add(Kind::message_pending, {rank}, 0, &transfer).waits_for.ranks =
          is_missing ? RankSet{*peer} : RankSet();
      if (is_missing)
        add(dumped_.contains(*peer) ? Kind::never_posted : Kind::undumped, {*peer}, 0, &transfer,
            {rank});
    });
  }

 private:
  template <typename Matches>
  RankSet ranks_where(const Matches& matches) const {
    RankSet ranks;
    for (const auto& [rank, progress] : view_.by_rank) {
      if (matches(progress)) ranks.add(rank);
    }
    return ranks;
  }

  template <typename Visit>
  void for_each_transfer(const Visit& visit) const {
    for (const auto& [rank, progress] : view_.by_rank) {
      if (progress.group == nullptr) continue;
      for (const Transfer& transfer : progress.group->open_transfers) visit(rank, transfer);
    }
  }

  std::optional<int64_t> peer_of(int64_t rank, const Transfer& transfer) const {
    if (!transfer.self || !transfer.peer) return transfer.world_peer;
    if (view_.members.at(*transfer.self) == rank) return view_.members.at(*transfer.peer);
    return transfer.self == rank && view_.members.contains(*transfer.peer) ? transfer.peer
                                                                           : std::nullopt;
  }

  // A rank whose dump has lost the group, and has nothing open, is not in an open collective.
  std::optional<int64_t> queued_by(const Progress& progress) const {
    if (progress.queued || !open_ || has_open_work(*progress.flight)) return progress.queued;
    return *open_ - 1;
  }

  // The first collective that some ranks have queued and others have not.
  std::optional<int64_t> first_uneven() const {
    std::set<int64_t> lasts;
    for (const auto& [rank, progress] : view_.by_rank) {
      if (const std::optional<int64_t> queued = queued_by(progress)) lasts.insert(*queued);
    }
    return lasts.size() > 1 ? std::optional(*lasts.begin() + 1) : std::nullopt;
  }

  // Calls that do not match can complete, so the trouble may have begun before the open one.
  std::optional<int64_t> first_mismatch(int64_t last) const {
    std::map<int64_t, std::string> seen;
    std::optional<int64_t> first;
    for (const auto& [rank, progress] : view_.by_rank) {
      if (progress.group == nullptr) continue;
      for (const auto& [number, call] : progress.group->collectives) {
        if (number > last) break;
        const std::string text = call_text(call);
        if (seen.try_emplace(number, text).first->second != text) first = last = number;
      }
    }
    return first;
  }

  bool add_mismatch(int64_t last) {
    const std::optional<int64_t> number = first_mismatch(last);
    if (!number) return false;
    std::map<std::string, RankSet> calls;
    for (const auto& [rank, progress] : view_.by_rank) {
      if (const Call* call = progress.collective(*number)) calls[call_text(*call)].add(rank);
    }
    std::vector<std::pair<std::string, RankSet>> sides(calls.begin(), calls.end());
    std::ranges::stable_sort(sides, std::greater(),
                             [](const auto& side) { return side.second.size(); });
    const bool is_tie = sides[0].second.size() == sides[1].second.size();
    RankSet odd;
    for (size_t i = is_tie ? 0 : 1; i < sides.size(); ++i) {
      const auto& [other_call, others] = sides[i == 0 ? 1 : 0];
      add(Kind::mismatched, sides[i].second, *number, nullptr, others)
          .arguments.push_back({"other", other_call});
      odd.add(sides[i].second);
    }
    if (!is_tie) add(Kind::collective_pending, sides[0].second, *number).waits_for.ranks = odd;
    return true;
  }

  // A collective that has finished on other ranks needs nothing more from them.
  void add_lagging_devices() {
    const RankSet lagging = ranks_where(
        [&](const Progress& own) { return own.first_open && own.first_open < completed_; });
    if (lagging.empty()) return;
    const int64_t number = *view_.by_rank.at(lagging.first()).first_open;
    add(Kind::device_behind, lagging, number, nullptr,
        ranks_where([&](const Progress& own) { return own.completed >= number; }));
  }

  void add_uneven(int64_t number) {
    const RankSet behind =
        ranks_where([&](const Progress& own) { return queued_by(own) == number - 1; });
    const RankSet waiting = ranks_where(
        [&](const Progress& own) { return own.queued >= number && (own.first_open || !open_); });
    if (waiting.empty()) return add_even(*open_);
    Finding& pending = add(Kind::collective_pending, waiting, number);
    pending.waits_for.ranks = behind;
    if (!open_) pending.basis = job::Basis::inferred;
    add(Kind::never_queued, behind, number, call_of(waiting, number), waiting);
  }

  // Only with TORCH_NCCL_ENABLE_TIMING does a dump say which devices have started a collective.
  void add_even(int64_t number) {
    const RankSet open = ranks_where([&](const Progress& own) { return own.first_open == number; });
    const RankSet started = ranks_where([&](const Progress& own) {
      return own.collective(number) != nullptr && own.collective(number)->state == Call::started;
    });
    const RankSet undumped = view_.members.without(dumped_);
    if (const RankSet late = open.without(started); !started.empty() && !late.empty()) {
      add(Kind::collective_pending, started, number).waits_for.ranks = late;
      add(Kind::not_started, late, number, nullptr, started);
    } else if (undumped.empty() && !view_.possible_members.empty()) {
      Finding& pending = add(Kind::collective_pending, open, number);
      pending.waits_for = {.ranks = view_.possible_members, .needs_all = false};
      pending.basis = job::Basis::inferred;
    } else {
      add(Kind::collective_pending, open, number).waits_for.ranks = undumped;
      if (!undumped.empty()) add(Kind::undumped, undumped, number, call_of(open, number), open);
    }
  }

  const Call* call_of(const RankSet& ranks, int64_t number) const {
    const Call* found = nullptr;
    ranks.for_each([&](int64_t rank) {
      if (found == nullptr && view_.by_rank.contains(rank))
        found = view_.by_rank.at(rank).collective(number);
    });
    return found;
  }

  // How many collectives a rank has queued after that one.
  static int64_t calls_since(const Progress& progress, int64_t number) {
    return number == 0 ? 0 : progress.queued.value_or(0) - number;
  }

  Finding& add(Kind kind, const RankSet& ranks, int64_t number, const Call* call = nullptr,
               const RankSet& others = {}) {
    if (call == nullptr) call = call_of(ranks, number);
    const auto own = view_.by_rank.find(ranks.first());
    const bool is_described = !view_.description.empty() && view_.description != "undefined";
    const job::Message group{
        "group", {{"name", view_.name}, {"description", is_described ? view_.description : ""}}};
    const bool is_theirs =
        kind == Kind::never_posted || kind == Kind::never_queued || kind == Kind::undumped;
    const std::string name =
        call != nullptr ? call->name.substr(call->name.find(':') + 1) : "collective";
    Finding finding{.kind = kind,
                    .subject = {ranks},
                    .arguments = {{"number", number},
                                  {"group", job::nested(group)},
                                  {"call", name},
                                  {"shaped", call != nullptr ? call_text(*call) : ""},
                                  {"others", others},
                                  {"members", view_.members.size()},
                                  {"behind", is_theirs || own == view_.by_rank.end()
                                                 ? -1
                                                 : calls_since(own->second, number)}},
                    .site = call != nullptr && !is_theirs ? call->site : job::Site(),
                    .source = {own != view_.by_rank.end() ? own->second.flight->source : ""}};
    return findings_.emplace(call != nullptr ? call->order : INT64_MAX, std::move(finding))->second;
  }

  const GroupView& view_;
  Ordered& findings_;
  RankSet dumped_;
  int64_t completed_ = 0;  // By any rank.
  std::optional<int64_t> open_;
};

// What a rank has queued behind a stuck device shows nothing that it waits for. Of the calls that a
// rank never made, the first is the one that matters.
std::vector<Finding> without_consequences(Ordered ordered) {
  RankSet stuck;
  for (const auto& [order, finding] : ordered) {
    if (finding.kind == Kind::device_behind || finding.kind == Kind::mismatched)
      stuck.add(finding.subject.ranks);
  }
  RankSet behind;
  std::vector<Finding> findings;
  for (auto& [order, finding] : ordered) {
    RankSet& ranks = finding.subject.ranks;
    if (finding.kind_class() == job::KindClass::wait) ranks = ranks.without(stuck);
    if (finding.kind == Kind::never_queued || finding.kind == Kind::never_posted ||
        finding.kind == Kind::not_started) {
      ranks = ranks.without(behind);
      behind.add(ranks);
    }
    if (!ranks.empty()) findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

std::vector<Finding> findings_of(std::span<const Flight> flights) {
  Ordered ordered;
  const std::vector<GroupView> views = view_groups(flights);
  std::vector<GroupFindings> groups;
  for (const GroupView& view : views) groups.emplace_back(view, ordered).add_transfers();
  const bool is_any_open = !ordered.empty() || std::ranges::any_of(groups, &GroupFindings::is_open);
  for (GroupFindings& group : groups) group.add_collectives(is_any_open);
  std::vector<Finding> findings = without_consequences(std::move(ordered));
  if (findings.empty() && !flights.empty()) findings.push_back({Kind::collectives_finished});
  return findings;
}

}  // namespace sonde::comm
