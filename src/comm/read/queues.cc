#include "comm/read/queues.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace sonde::comm {
namespace {

using format::Queue;

std::string text_of(const Queue::Name& name) {
  return printable({name.data(), strnlen(name.data(), name.size())});
}

struct Member {
  const Record* record;
  const Queue* queue;
  int64_t rank;  // In the job.
  std::map<int32_t, const format::Lane*> lanes;

  int64_t queued() const {
    return static_cast<int64_t>(std::min<uint64_t>(queue->collectives, INT64_MAX / 2));
  }
  int64_t oldest() const { return std::max<int64_t>(1, queued() - Queue::kRemembered + 1); }
  const Queue::Collective& call(int64_t number) const {
    return queue->latest[number % Queue::kRemembered];
  }
};

// One communicator's members, by their ranks in it.
class SharedQueue {
 public:
  // Disjoint communicators may have one key, and then nothing tells who belongs together.
  Member& add(const Member& member) {
    const auto [entry, is_new] = members_.try_emplace(member.queue->rank, member);
    if (!is_new && entry->second.queue->is_freed == 0) is_usable_ = false;
    if (member.queue->is_inexact != 0 || !member.record->is_whole()) is_usable_ = false;
    return entry->second = member;
  }

  bool is_usable() const { return is_usable_; }

  void add_groups(std::map<int64_t, Flight>& flights) const {
    job::RankSet ranks;
    for (const auto& [place, member] : members_) ranks.add(member.rank);
    const int64_t first_open = first_unmatched();
    std::map<int64_t, const Member*> hindmost;  // A process may drive several devices.
    for (const auto& [place, member] : members_) {
      const Member*& known = hindmost[member.rank];
      if (known == nullptr || member.queued() < known->queued()) known = &member;
    }
    for (const auto& [rank, member] : hindmost) {
      Flight& flight =
          flights
              .try_emplace(
                  rank, Flight{.source = member->record->source(), .rank = rank, .is_last = true})
              .first->second;
      flight.groups.push_back(group_of(*member, ranks, first_open));
    }
  }

 private:
  // The first collective that some member has made differently, or not at all.
  int64_t first_unmatched() const {
    const Member* hindmost = &members_.begin()->second;
    for (const auto& [place, member] : members_)
      hindmost = member.queued() < hindmost->queued() ? &member : hindmost;
    int64_t first = hindmost->queued() + 1;
    for (const auto& [place, member] : members_) {
      for (int64_t number = member.oldest(); number < first; ++number) {
        const Queue::Collective& a = member.call(number);
        const Queue::Collective& b = hindmost->call(number);
        if (a.name != b.name || a.datatype != b.datatype || a.count != b.count) first = number;
      }
    }
    return first;
  }

  Group group_of(const Member& member, const job::RankSet& ranks, int64_t first_open) const {
    const std::string library = text_of(member.queue->library);
    const std::string name = fmt::format("{:016x}", member.queue->key);
    Group group{.name = name,
                .key = library + name,
                .description = library,
                .ranks = ranks,
                .last_collective = member.queued()};
    // Only what is open, or was the last, can matter.
    for (int64_t number = std::max(member.oldest(), std::min(first_open, member.queued()));
         number <= member.queued(); ++number) {
      const Queue::Collective& call = member.call(number);
      group.last_call_ns = member.record->wall_ns(call.ticks);
      group.collectives[number] = {
          .name = fmt::format("{}:{}", library, text_of(call.name)),
          .shapes =
              call.count != 0 ? fmt::format("{}[{}]", text_of(call.datatype), call.count) : "",
          .state = number < first_open ? Call::completed : Call::scheduled,
          .order = group.last_call_ns};
    }
    for (const auto& [place, lane] : member.lanes) add_transfers(member, *lane, group);
    return group;
  }

  // A greater lead than a host can have over its device means that a graph's replays were counted.
  void add_transfers(const Member& member, const format::Lane& lane, Group& group) const {
    constexpr uint64_t kLongestLead = 64;
    static const format::Lane unused;
    const int64_t time_ns = member.record->wall_ns(lane.ticks);
    group.last_call_ns = std::max(group.last_call_ns, time_ns);
    const auto peer = members_.find(lane.peer);
    if (peer == members_.end()) return;
    const auto found = peer->second.lanes.find(member.queue->rank);
    const format::Lane& theirs = found != peer->second.lanes.end() ? *found->second : unused;
    for (const bool is_send : {true, false}) {
      const uint64_t lead = is_send ? lane.sends - theirs.receives : lane.receives - theirs.sends;
      if (lead == 0 || lead > kLongestLead) continue;
      Transfer transfer{
          {.name = group.description + (is_send ? ":Send" : ":Recv"), .order = time_ns}, is_send};
      transfer.world_peer = peer->second.rank;
      group.open_transfers.push_back(std::move(transfer));
    }
  }

  std::map<int32_t, Member> members_;
  bool is_usable_ = true;
};

}  // namespace

std::optional<int64_t> current_rank(const job::Roster& roster, std::string_view host, int64_t pid) {
  const job::Identity* identity = roster.find(host, pid);
  return identity != nullptr && identity->attempt == roster.last_attempt() ? identity->rank
                                                                           : std::nullopt;
}

std::vector<Flight> flights_of(const std::vector<Record>& records, const job::Roster& roster,
                               Warnings& warnings) {
  std::map<std::pair<Queue::Name, uint64_t>, SharedQueue> shared;
  for (const Record& record : records) {
    std::optional<int64_t> rank = current_rank(roster, record.host(), record.header().pid);
    if (!rank && roster.ranks.empty() && records.size() == 1) rank = 0;
    if (!rank) continue;
    std::map<uint32_t, Member*> own;
    record.for_each<Queue>([&](const Queue& queue) {
      own[record.offset_of(queue)] =
          &shared[{queue.library, queue.key}].add({&record, &queue, *rank});
    });
    record.for_each<format::Lane>([&](const format::Lane& lane) {
      const auto member = own.find(lane.queue);
      if (member != own.end() && record.offset_of(*member->second->queue) == lane.queue)
        member->second->lanes[lane.peer] = &lane;
    });
  }
  std::map<int64_t, Flight> flights;
  for (const auto& [key, queue] : shared) {
    if (queue.is_usable()) queue.add_groups(flights);
    if (!queue.is_usable())
      warnings.add(
          "some communicators' calls cannot be compared between ranks, as when a CUDA graph "
          "replays them, and are left out");
  }
  std::vector<Flight> all;
  for (auto& [rank, flight] : flights) all.push_back(std::move(flight));
  return all;
}

}  // namespace sonde::comm
