#include "comm/analyze/deadlock.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "comm/sites.h"

namespace sonde::comm {
namespace {

using format::kRemembered;

// Polls may be a way to look for news while the rank works.
bool is_surely_blocked(const Pending& pending) {
  return pending.waiter && pending.awaited != nullptr && pending.waiter->polled_ns == 0 &&
         pending.waiter->is_alone && pending.record->is_whole() &&
         (!pending.is_collective() || pending.communicator->is_exact);
}

// What must be the same on all ranks.
std::tuple<std::string_view, int32_t, uint64_t> terms_of(const Record& record,
                                                         const format::Group::Collective& made) {
  const format::Call* call = record.call_at(made.site);
  if (call == nullptr) return {};
  return {call->name, made.root, call->action == format::Action::collective ? made.bytes : 0};
}

std::optional<Mismatch> mismatch_at(const Communicator& communicator, uint64_t sequence) {
  std::map<std::tuple<std::string_view, int32_t, uint64_t>, Mismatch::Side> sides;
  for (const auto& [record, group] : communicator.views) {
    if (group->collectives < sequence || group->collectives - sequence >= kRemembered ||
        !record->is_whole())
      continue;
    const format::Group::Collective& made = group->latest[sequence % kRemembered];
    if (record->call_at(made.site) == nullptr) continue;
    sides.try_emplace(terms_of(*record, made), Mismatch::Side{{}, record, made})
        .first->second.ranks.add(record->rank());
  }
  if (sides.size() < 2) return std::nullopt;
  Mismatch mismatch{&communicator, sequence};
  for (auto& [terms, side] : sides) mismatch.sides.push_back(std::move(side));
  std::ranges::stable_sort(mismatch.sides, std::greater(),
                           [](const auto& side) { return side.ranks.size(); });
  return mismatch;
}

// How often a rank has called from each place.
using Profile = std::map<uint64_t, std::pair<uint64_t, uint32_t>>;

Profile profile_of(const Record& record) {
  Profile profile;
  record.for_each<format::Site>([&](const format::Site& site) {
    if (format::kCalls[site.call].is_poll()) return;
    auto& [calls, offset] = profile[place_key(record, record.offset_of(site))];
    calls += site.calls;
    offset = record.offset_of(site);
  });
  return profile;
}

// How often a rank has called from that place.
uint64_t calls_from(const Record& record, uint64_t place) {
  uint64_t calls = 0;
  record.for_each<format::Site>([&](const format::Site& site) {
    calls += place_key(record, record.offset_of(site)) == place ? site.calls : 0;
  });
  return calls;
}

void break_tie(const PendingCalls& pending, Mismatch& mismatch) {
  if (mismatch.sides.size() != 2 ||
      mismatch.sides[0].ranks.size() != mismatch.sides[1].ranks.size())
    return;
  const auto users = [&](const Mismatch::Side& side) {
    const uint64_t place = place_key(*side.record, side.call.site);
    return std::ranges::count_if(pending.job(), [&](const Record* record) {
      return record != nullptr && calls_from(*record, place) > 0;
    });
  };
  const auto first = users(mismatch.sides[0]);
  const auto second = users(mismatch.sides[1]);
  if (first < second) std::swap(mismatch.sides[0], mismatch.sides[1]);
  mismatch.is_second_rarer = std::max(first, second) > 2 * std::min(first, second);
}

class OdditySearch {
 public:
  explicit OdditySearch(const PendingCalls& pending)
      : pending_(pending), blocked_(blocked_calls(pending)) {}

  std::vector<Oddity> run() {
    for (const Pending* receive : blocked_) {
      if (receive->stray && found_.size() < kMost) judge_stray(*receive);
    }
    if (found_.empty() && find_common_wait()) judge_stragglers();
    if (found_.empty()) judge_workers();
    return std::move(found_);
  }

 private:
  // More than this are no odd ones.
  static constexpr size_t kMost = 64;

  void add(const Oddity& oddity) {
    if (std::ranges::count(found_, oddity.rank, &Oddity::rank) == 0) found_.push_back(oddity);
  }

  // How many ranks have lately sent such a message, or asked for one.
  int64_t users_of(int32_t tag, uint32_t group) {
    if (users_.empty()) count_users();
    return users_[{tag, group}];
  }

  void count_users() {
    for (const Record* record : pending_.job()) {
      if (record == nullptr) continue;
      std::set<std::pair<int32_t, uint32_t>> used;
      record->for_each<format::Peer>([&](const format::Peer& peer) {
        for (size_t i = 0; i < kRemembered; ++i) {
          if (i < peer.sent) used.emplace(peer.sends[i].tag, peer.sends[i].group);
          if (i < peer.received) used.emplace(peer.receives[i].tag, peer.receives[i].group);
        }
      });
      for (const Pending& own : pending_.of(record->rank())) used.emplace(own.tag(), own.group);
      for (const auto& kind : used) ++users_[kind];
    }
  }

  // A stray that others send too is only early, and its sender has yet to come to the awaited one.
  void judge_stray(const Pending& receive) {
    const int64_t sent = users_of(receive.stray->tag, receive.stray->group);
    const int64_t awaited = users_of(receive.tag(), receive.group);
    if (sent == awaited && sent > 1) return;
    const bool is_clear = std::min(sent, awaited) == 1 && std::max(sent, awaited) > 2;
    if (!is_clear && std::min(sent, awaited) > 1) return;
    add({awaited >= sent ? Oddity::sent_other : Oddity::expects_other,
         awaited >= sent ? receive.peer() : receive.rank(), &receive, is_clear});
  }

  // The collective in which most ranks wait is where the job as a whole has got to.
  bool find_common_wait() {
    std::map<const job::RankSet*, std::vector<int64_t>> waiters;
    for (const Pending* call : blocked_) {
      if (call->is_collective()) waiters[call->awaited].push_back(call->rank());
    }
    std::tuple<size_t, int64_t> best;
    bool is_tie = false;
    for (const auto& [awaited, ranks] : waiters) {
      const std::tuple weight(ranks.size(), awaited->size());
      is_tie = weight == best || (is_tie && weight < best);
      if (weight > best) ahead_ = job::RankSet(ranks);
      best = std::max(best, weight);
    }
    return !waiters.empty() && !is_tie;
  }

  void judge_stragglers() {
    find_usual_course();
    for (const Pending* call : blocked_) {
      if (found_.size() >= kMost) return found_.clear();
      if (ahead_.contains(call->rank()) || !call->needs_all || !call->awaited->intersects(ahead_))
        continue;
      const job::RankSet gone = call->awaited->without(call->awaited->without(ahead_));
      const job::RankSet unusual =
          gone.size() <= 8 && is_habitual(*call) ? gone : gone.without(usual_);
      if (unusual.empty()) add({Oddity::waits_alone, call->rank(), call});
      if (unusual.empty() || unusual.size() > 8) continue;
      unusual.for_each([&](int64_t rank) {
        add(misdirected(rank, *call).value_or(with_skipped_call({Oddity::went_on, rank, call})));
      });
    }
  }

  // The same peer has sent such a message before, and it is not one more than other ranks make.
  bool is_habitual(const Pending& call) const {
    const format::Peer* peer = call.is_receive() ? call.record->peer(call.peer()) : nullptr;
    const auto is_like = [&](const format::Peer::Message& message) {
      return message.site != 0 && message.tag == call.tag() && message.group == call.group;
    };
    if (peer == nullptr || std::ranges::none_of(peer->receives, is_like)) return false;
    const uint64_t place = place_key(*call.record, call.waiter->site);
    uint64_t most = 0;
    for (const Record* other :
         std::span(pending_.job()).first(std::min(pending_.job().size(), kMost))) {
      if (other != nullptr && other != call.record)
        most = std::max(most, calls_from(*other, place));
    }
    return most == 0 || most >= calls_from(*call.record, place);
  }

  // Its last message to some other rank has the awaited tag, and nobody has received it.
  std::optional<Oddity> misdirected(int64_t rank, const Pending& waiting) const {
    std::optional<Oddity> found;
    const Record* sender = pending_.record_of(rank);
    sender->for_each<format::Peer>([&](const format::Peer& out) {
      const Record* receiver = pending_.record_of(out.rank);
      const format::Peer* in = receiver != nullptr ? receiver->peer(rank) : nullptr;
      const format::Peer::Message& last = out.sends[(out.sent - 1) % kRemembered];
      if (waiting.is_receive() && receiver != nullptr && out.rank != waiting.rank() &&
          out.is_inexact == 0 && out.sent == (in != nullptr ? in->received : 0) + 1 &&
          last.tag == waiting.tag() && last.group == waiting.group)
        found = {Oddity::misdirected, rank, &waiting, false, sender, last.site, out.rank};
    });
    return found;
  }

  // A manager waits for any worker, and all of them wait for it: one of those owes it an answer.
  void judge_workers() {
    const auto manager =
        std::ranges::find_if(blocked_, [](const Pending* call) { return !call->needs_all; });
    if (manager == blocked_.end()) return;
    std::map<int64_t, std::vector<int64_t>> by_debt;
    for (const Pending* call : blocked_) {
      const format::Peer* link = call->record->peer((*manager)->rank());
      if (call->is_receive() && call->peer() == (*manager)->rank() && link != nullptr)
        by_debt[static_cast<int64_t>(link->received - link->sent) % (1 << 30)].push_back(
            call->rank());
    }
    if (by_debt.size() != 2 || by_debt.rbegin()->second.size() >= by_debt.begin()->second.size())
      return;
    for (const int64_t rank : by_debt.rbegin()->second)
      add({.kind = Oddity::unanswered,
           .rank = rank,
           .waiting = *manager,
           .other = by_debt.rbegin()->first - by_debt.begin()->first});
  }

  // The ranks that have all made the same calls equally often, if they are the largest such class.
  void find_usual_course() {
    std::unordered_map<uint64_t, job::RankSet> classes;
    ahead_.for_each([&](int64_t rank) {
      uint64_t course = 0;
      for (const auto& [place, count] : profile_of(*pending_.record_of(rank)))
        course += place * count.first;
      classes[course].add(rank);
    });
    int64_t largest = 1;
    for (const auto& [course, ranks] : classes) {
      if (ranks.size() == largest) usual_ = {};
      if (ranks.size() > largest) usual_ = ranks;
      largest = std::max(largest, ranks.size());
    }
  }

  Oddity with_skipped_call(Oddity oddity) const {
    const Pending& waiting = *oddity.waiting;
    const Record& model = *(usual_.empty() ? waiting.record : pending_.record_of(usual_.first()));
    Profile own = profile_of(*pending_.record_of(oddity.rank));
    int candidates = 0;
    const Profile models = profile_of(model);
    // A rank that sends only from places of its own has another role, as a master has.
    const auto sends_from = [&](bool is_shared) {
      return std::ranges::any_of(own, [&](const auto& entry) {
        return models.contains(entry.first) == is_shared &&
               pending_.record_of(oddity.rank)->call_at(entry.second.second)->has('d');
      });
    };
    const bool has_other_role = waiting.is_receive() && sends_from(false) && !sends_from(true);
    for (const auto& [place, count] : has_other_role ? Profile() : models) {
      const format::Call& call = *model.call_at(count.second);
      const bool is_counterpart = waiting.is_collective()
                                      ? call.name == waiting.call->name
                                      : call.has(waiting.is_receive() ? 'd' : 'p');
      if (!is_counterpart || own[place].first >= count.first) continue;
      oddity.skipped = count.second;
      ++candidates;
    }
    if (candidates == 1) oddity.model = &model;
    // Failing that, it is the call that sent the last like message.
    const Record* sender = pending_.record_of(oddity.rank);
    const format::Peer* out =
        waiting.is_receive() && candidates != 1 ? sender->peer(waiting.rank()) : nullptr;
    for (uint64_t back = out != nullptr ? std::min<uint64_t>(out->sent, kRemembered) : 0; back > 0;
         --back) {
      const format::Peer::Message& message = out->sends[(out->sent - back) % kRemembered];
      if (message.tag == waiting.tag() && sender->call_at(message.site) != nullptr)
        std::tie(oddity.model, oddity.skipped) = std::pair(sender, message.site);
    }
    return oddity;
  }

  const PendingCalls& pending_;
  std::vector<const Pending*> blocked_;
  std::map<std::pair<int32_t, uint32_t>, int64_t> users_;
  job::RankSet ahead_;  // They are in the common wait.
  job::RankSet usual_;
  std::vector<Oddity> found_;
};

}  // namespace

std::vector<const Pending*> blocked_calls(const PendingCalls& pending) {
  std::vector<const Pending*> blocked;
  for (const Pending& call : pending.all()) {
    if (is_surely_blocked(call)) blocked.push_back(&call);
  }
  return blocked;
}

bool is_deadlock(const PendingCalls& pending) {
  const std::vector<const Pending*> blocked = blocked_calls(pending);
  std::vector<bool> is_stuck(pending.job().size());
  for (const Record* record : pending.job()) {
    if (record != nullptr && record->has(format::Header::finalized))
      is_stuck[record->rank()] = true;
  }
  for (const Pending* call : blocked) is_stuck[call->rank()] = true;
  // One request that can finish ends a wait for any of them.
  for (const Pending& call : pending.all()) {
    const bool takes_any =
        call.waiter && (call.waiter->call->has('i') || call.waiter->call->has('I'));
    if (takes_any && call.awaited == nullptr) is_stuck[call.rank()] = false;
  }
  std::unordered_set<const job::RankSet*> checked;
  bool is_closed = !blocked.empty();
  for (const Pending* call : blocked) {
    if (is_closed && checked.insert(call->awaited).second)
      call->awaited->for_each([&](int64_t rank) { is_closed &= is_stuck[rank]; });
  }
  return is_closed;
}

bool is_proven_deadlock(const PendingCalls& pending) {
  const auto has_threads = [](const Pending* call) {
    return call->record->has(format::Header::has_threads);
  };
  return std::ranges::none_of(blocked_calls(pending), has_threads) && is_deadlock(pending);
}

// Calls that do not match can complete, so the trouble may have begun before the open one.
std::vector<Mismatch> find_mismatches(const PendingCalls& pending) {
  constexpr size_t kMostWeighed = 8;
  std::vector<Mismatch> mismatches;
  std::unordered_set<const Communicator*> seen;
  for (const Pending& call : pending.all()) {
    if (!call.is_collective() || !call.waiter || call.communicator == nullptr ||
        !call.communicator->is_exact || !seen.insert(call.communicator).second)
      continue;
    uint64_t last = 0;
    for (const auto& [record, group] : call.communicator->views)
      last = std::max(last, group->collectives);
    for (uint64_t back = std::min<uint64_t>(last, 2 * kRemembered); back-- > 0;) {
      std::optional<Mismatch> mismatch = mismatch_at(*call.communicator, last - back);
      if (!mismatch) continue;
      if (mismatches.size() < kMostWeighed) break_tie(pending, *mismatch);
      mismatches.push_back(std::move(*mismatch));
      break;
    }
  }
  return mismatches;
}

std::vector<Oddity> find_oddities(const PendingCalls& pending) {
  return OdditySearch(pending).run();
}

}  // namespace sonde::comm
