#include "comm/analyze/pending.h"

#include <algorithm>

namespace sonde::comm {
namespace {

using format::kRemembered;

bool accepts(const Pending& receive, int64_t source, int32_t tag, uint32_t group) {
  return receive.is_receive() && receive.group == group &&
         (receive.operation.source == source || receive.operation.source == format::kAny) &&
         (receive.operation.receive_tag == tag || receive.operation.receive_tag == format::kAny);
}

// The messages from one rank to another that have not been received.
struct Unreceived {
  bool is_known = true;
  std::vector<Stray> messages;  // With some that may have been, if the order is not clear.
};

Unreceived unreceived(const Record* sender, const Record& receiver) {
  static const format::Peer nothing;
  if (sender == nullptr || !sender->is_whole() || !receiver.is_whole()) return {false};
  const format::Peer* found_out = sender->peer(receiver.rank());
  const format::Peer* found_in = receiver.peer(sender->rank());
  const format::Peer& out = found_out != nullptr ? *found_out : nothing;
  const format::Peer& in = found_in != nullptr ? *found_in : nothing;
  const uint64_t count = out.sent - in.received;
  if (out.is_inexact != 0 || in.is_inexact != 0 || count > kRemembered) return {false};
  // Each receive took the oldest like message; those that are left are the latest of their like.
  std::map<std::pair<int32_t, uint32_t>, int64_t> balance;
  const uint64_t first = out.sent - std::min<uint64_t>(out.sent, kRemembered);
  for (uint64_t n = first; n < in.received; ++n)
    --balance[{in.receives[n % kRemembered].tag, in.receives[n % kRemembered].group}];
  Unreceived result;
  for (uint64_t n = first; count > 0 && n < out.sent; ++n) {
    const format::Peer::Message& message = out.sends[n % kRemembered];
    if (++balance[{message.tag, message.group}] > 0)
      result.messages.push_back({message.tag, message.group, message.site});
  }
  return result;
}

}  // namespace

PendingCalls::PendingCalls(std::vector<const Record*> job) : job_(std::move(job)) {
  for (const Record* record : job_) {
    if (record != nullptr) index_groups(*record);
  }
  for (const Record* record : job_) {
    if (record != nullptr && !record->has(format::Header::finalized)) collect(*record);
  }
  for (auto first = all_.begin(); first != all_.end();) {
    const auto end = std::find_if(first, all_.end(),
                                  [&](const Pending& p) { return p.record != first->record; });
    match_receives(*first->record, {first, end});
    first = end;
  }
  for (Pending& pending : all_) {
    if (pending.is_collective()) match_collective(pending);
    if (pending.operation.destination >= 0 && pending.awaited == nullptr) match_send(pending);
  }
}

std::span<const Pending> PendingCalls::of(int64_t rank) const {
  const auto found = std::ranges::equal_range(all_, rank, {}, &Pending::rank);
  return {found.begin(), found.end()};
}

void PendingCalls::index_groups(const Record& record) {
  record.for_each<format::Group>([&](const format::Group& group) {
    Communicator& communicator = communicators_[group.key];
    if (communicator.views.empty()) communicator.members = record.members_of(group);
    communicator.views.emplace_back(&record, &group);
    communicator.is_exact &= (group.flags & format::Group::is_guessed) == 0;
  });
  record.for_each<format::Peer>([&](const format::Peer& out) {
    const Record* receiver = record_of(out.rank);
    const format::Peer* in = receiver != nullptr ? receiver->peer(record.rank()) : nullptr;
    if (out.sent != (in != nullptr ? in->received : 0)) debts_[out.rank].push_back(record.rank());
  });
}

void PendingCalls::collect(const Record& record) {
  std::map<std::pair<uint32_t, uint64_t>, Pending::Waiter> waiters;
  const size_t first = all_.size();
  bool has_free_thread = false;
  record.for_each<format::Thread>([&](const format::Thread& thread) {
    const format::Thread::Entry& entry = thread.latest[thread.calls % kRemembered];
    const format::Call* call = record.call_at(entry.site);
    const bool waits =
        call != nullptr && call->may_block() && (entry.end == 0 || thread.vain_polls > 0);
    has_free_thread |= !waits && thread.has_exited == 0;
    if (!waits || thread.has_exited != 0) return;
    const int64_t last_poll =
        record.wall_ns(entry.end != 0 ? entry.end : record.header().latest.ticks);
    const Pending::Waiter waiter{call,
                                 entry.site,
                                 record.wall_ns(entry.begin),
                                 call->is_poll() ? last_poll : 0,
                                 true,
                                 thread.tid == record.header().pid};
    waiters[{record.offset_of(thread), thread.calls}] = waiter;
    if (call->action != format::Action::wait) add(record, entry, waiter);
  });
  record.for_each<format::Request>([&](const format::Request& request) {
    if (request.state != format::Request::active) return;
    const auto waiter = waiters.find({request.thread, request.waiting_call});
    add(record, request.operation,
        waiter != waiters.end() ? std::optional(waiter->second) : std::nullopt);
  });
  for (Pending& pending : std::span(all_).subspan(first)) {
    if (pending.waiter) pending.waiter->is_alone = !has_free_thread;
  }
}

void PendingCalls::add(const Record& record, const format::Operation& operation,
                       std::optional<Pending::Waiter> waiter) {
  const format::Call* call = record.call_at(operation.site);
  const auto is_peer = [&](int32_t rank) {
    return rank >= format::kNone && rank < record.header().size;
  };
  if (call == nullptr || !is_peer(operation.source) || !is_peer(operation.destination)) return;
  // Only damage gives a collective a peer.
  const bool has_peer = operation.source != format::kNone || operation.destination != format::kNone;
  if (has_peer && operation.sequence != 0) return;
  Pending pending{.record = &record, .operation = operation, .call = call, .waiter = waiter};
  if (const auto* group = record.at<format::Group>(operation.group)) {
    pending.communicator = &communicators_.at(group->key);
    pending.group = static_cast<uint32_t>(group->key);
    // Its two sides list different members.
    if ((group->flags & format::Group::is_inter) != 0) pending.communicator = nullptr;
  }
  all_.push_back(pending);
}

void PendingCalls::match_collective(Pending& pending) {
  const Communicator* communicator = pending.communicator;
  if (communicator == nullptr) return;
  const auto [absent, is_new] = absent_.try_emplace({communicator, pending.operation.sequence});
  if (is_new) {
    job::RankSet present;
    for (const auto& [record, group] : communicator->views) {
      if (group->collectives >= pending.operation.sequence) present.add(record->rank());
    }
    absent->second = communicator->members.without(present);
  }
  if (!absent->second.empty()) pending.awaited = &absent->second;
}

// Each unreceived message serves the first receive that accepts it.
void PendingCalls::match_receives(const Record& receiver, std::span<Pending> own) {
  std::map<int64_t, std::vector<Pending*>> by_source;
  for (Pending& pending : own) {
    if (!pending.is_receive()) continue;
    by_source[pending.operation.source].push_back(&pending);
    pending.needs_all = pending.operation.source != format::kAny;
    pending.awaited = pending.needs_all                 ? only(pending.operation.source)
                      : pending.communicator != nullptr ? &pending.communicator->members
                                                        : nullptr;
  }
  const auto debtors = debts_.find(receiver.rank());
  if (by_source.empty() || debtors == debts_.end()) return;
  for (const int64_t source : debtors->second) {
    const Unreceived open = unreceived(job_[source], receiver);
    std::vector<Pending*> receives = by_source[source];
    std::ranges::copy(by_source[format::kAny], std::back_inserter(receives));
    std::optional<Stray> stray;
    for (const Stray& message : open.messages) {
      const auto taker = std::ranges::find_if(receives, [&](const Pending* receive) {
        return receive->awaited != nullptr && accepts(*receive, source, message.tag, message.group);
      });
      if (taker == receives.end()) stray = message;
      if (taker != receives.end()) (*taker)->awaited = nullptr;
    }
    for (Pending* receive : receives) {
      if (!open.is_known) receive->awaited = nullptr;
      if (stray && receive->awaited != nullptr && receive->needs_all) receive->stray = stray;
    }
  }
}

// A request may be complete although the call that waits for it has not returned, as a small send
// is.
void PendingCalls::match_send(Pending& pending) {
  constexpr uint64_t kAlwaysBuffered = 256;
  const format::Operation& send = pending.operation;
  const bool is_request = pending.call->has('q') || pending.is_receive();
  const bool may_be_done = send.bytes <= kAlwaysBuffered &&
                           pending.call->action != format::Action::synchronous_send &&
                           pending.call->name != "MPI_Ssend_init";
  const auto waits_for_message = [&](const Pending& other) {
    return other.waiter && other.is_receive() && other.awaited != nullptr;
  };
  constexpr size_t kMostCompared = 4096;
  const std::span<const Pending> own = of(pending.rank());
  const std::span<const Pending> theirs = of(send.destination);
  if (own.size() > kMostCompared || theirs.size() > kMostCompared ||
      (is_request && (may_be_done || std::ranges::any_of(own, waits_for_message))))
    return;
  const auto is_it = [&](const Stray& message) {
    return message.tag == send.send_tag && message.group == pending.group;
  };
  const auto takes_it = [&](const Pending& receive) {
    return accepts(receive, pending.rank(), send.send_tag, pending.group);
  };
  if (const Record* receiver = record_of(send.destination)) {
    if (std::ranges::none_of(unreceived(pending.record, *receiver).messages, is_it) ||
        std::ranges::any_of(theirs, takes_it))
      return;
  }
  pending.operation.source = format::kNone;
  pending.needs_all = true;
  pending.awaited = only(send.destination);
}

const job::RankSet* PendingCalls::only(int64_t rank) {
  return &singles_.emplace_back(job::RankSet{rank});
}

}  // namespace sonde::comm
