#include "comm/analyze/totals.h"

#include <algorithm>

namespace sonde::comm {
namespace {

using CallKind = std::pair<uint16_t, uint16_t>;  // A call and a size class.

// Even a damaged record's numbers must add up without overflow.
void add_to(int64_t& sum, uint64_t more) {
  constexpr uint64_t kLargest = INT64_MAX / 2;
  sum = static_cast<int64_t>(std::min(sum + std::min(more, kLargest), kLargest));
}

// The fastest call had its peers ready, so its time is the transfer's. No clocks are compared.
std::map<CallKind, int64_t> least_times(const std::vector<Record>& records) {
  std::map<CallKind, int64_t> least;
  for (const Record& record : records) {
    record.for_each<format::Site>([&](const format::Site& site) {
      int64_t& known = least.try_emplace({site.call, site.size_class}, INT64_MAX).first->second;
      if (site.least_ticks <= site.ticks)
        known = std::min(known, record.duration_ns(site.least_ticks));
    });
  }
  return least;
}

void add_site(Totals::Row& row, const Record& record, const format::Site& site, int64_t least_ns) {
  const format::Call& call = format::kCalls[site.call];
  const int64_t total_ns = record.duration_ns(site.ticks);
  const double transfer_ns = static_cast<double>(least_ns) * static_cast<double>(site.calls);
  const bool can_wait = call.may_block() && call.action != format::Action::other;
  row.call = call.name;
  row.ranks.add(record.rank());
  add_to(row.calls, site.calls);
  add_to(row.bytes, site.bytes);
  add_to(row.total_ns, total_ns);
  if (can_wait && transfer_ns < static_cast<double>(total_ns))
    add_to(row.wait_ns, total_ns - static_cast<int64_t>(transfer_ns));
}

template <typename Map>
std::vector<Totals::Row> by_time(Map rows) {
  std::vector<Totals::Row> sorted;
  for (auto& [key, row] : rows) sorted.push_back(std::move(row));
  std::ranges::stable_sort(sorted, std::greater(), &Totals::Row::total_ns);
  return sorted;
}

}  // namespace

Totals sum_up(const std::vector<Record>& records, SiteResolver& sites) {
  const std::map<CallKind, int64_t> least = least_times(records);
  std::map<uint16_t, Totals::Row> calls;
  std::map<std::tuple<uint16_t, std::string_view, std::string_view, int64_t>, Totals::Row> places;
  std::map<int64_t, Totals::Row> ranks;
  std::map<std::pair<int64_t, int64_t>, Totals::Pair> pairs;
  Totals totals;
  for (const Record& record : records) {
    totals.ranks.add(record.rank());
    record.for_each<format::Site>([&](const format::Site& site) {
      const job::Site& place = sites.resolve(record, record.offset_of(site));
      const auto [entry, is_new] =
          places.try_emplace({site.call, place.function, place.file, place.line});
      if (is_new) entry->second.site = place;
      for (Totals::Row* row : {&calls[site.call], &entry->second, &ranks[record.rank()]})
        add_site(*row, record, site, least.at({site.call, site.size_class}));
    });
    record.for_each<format::Peer>([&](const format::Peer& peer) {
      if (peer.sent == 0) return;
      Totals::Pair& pair =
          pairs.try_emplace({record.rank(), peer.rank}, Totals::Pair{record.rank(), peer.rank})
              .first->second;
      add_to(pair.messages, peer.sent);
      add_to(pair.bytes, peer.sent_bytes);
    });
  }
  totals.calls = by_time(std::move(calls));
  totals.sites = by_time(std::move(places));
  totals.by_rank = by_time(std::move(ranks));
  for (const auto& [key, pair] : pairs) totals.pairs.push_back(pair);
  return totals;
}

}  // namespace sonde::comm
