#include "comm/write/report.h"

#include <algorithm>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "comm/analyze/deadlock.h"
#include "comm/analyze/record_findings.h"
#include "job/catalogue.h"

namespace sonde::comm {
namespace {

std::string site_text(const job::Site& site) { return job::render(job::site_message(site)); }

std::optional<int64_t> if_given(int32_t value) {
  return value >= 0 ? std::optional<int64_t>(value) : std::nullopt;
}

std::string group_text(const Pending& call) {
  if (call.communicator == nullptr) return {};
  const job::Message name = name_of(*call.communicator);
  return name.key == "comm.world" ? job::render(name) : call.communicator->members.text();
}

Table time_table(const char* title, const char* first_column,
                 const std::vector<Totals::Row>& rows) {
  const std::string_view column = first_column;
  Table table{"", title, {first_column, "calls", "bytes", "time", "waiting"}};
  if (column == "call") table.columns.insert(table.columns.end(), {"ranks", "site"});
  for (const Totals::Row& row : rows) {
    table.rows.push_back({column == "rank" ? Cell(row.ranks.first()) : Cell(std::string(row.call)),
                          row.calls, row.bytes, Cell::figure(duration_text(row.total_ns)),
                          Cell::figure(duration_text(row.wait_ns))});
    if (column == "call")
      table.rows.back().insert(table.rows.back().end(),
                               {shortened(row.ranks.text(), 24), site_text(row.site)});
  }
  return table;
}

// A small job's fit into a square; a large one's are listed, the heaviest first.
Table pair_table(const Totals& totals) {
  constexpr int64_t kLargestSquare = 12;
  const int64_t size = totals.ranks.last() + 1;
  const auto is_outside = [&](const Totals::Pair& pair) { return pair.to >= size; };
  if (size > kLargestSquare || totals.pairs.empty() ||
      std::ranges::any_of(totals.pairs, is_outside)) {
    Table table{"", "Messages between ranks", {"from", "to", "messages", "bytes"}};
    std::vector<Totals::Pair> pairs = totals.pairs;
    std::ranges::stable_sort(pairs, std::greater(), &Totals::Pair::bytes);
    for (const Totals::Pair& pair : pairs)
      table.rows.push_back({pair.from, pair.to, pair.messages, pair.bytes});
    return table;
  }
  Table table{"", "Bytes sent, from each rank to each", {"from"}};
  for (int64_t rank = 0; rank < size; ++rank) {
    table.columns.push_back(fmt::format("to {}", rank));
    table.rows.emplace_back(size + 1, std::optional<int64_t>())[0] = rank;
  }
  for (const Totals::Pair& pair : totals.pairs) table.rows[pair.from][pair.to + 1] = pair.bytes;
  return table;
}

Table pending_table(const PendingCalls& pending, SiteResolver& sites) {
  Table table{
      "", "Pending", {"rank", "call", "peer", "tag", "group", "number", "waits for", "site"}};
  std::vector<const Pending*> calls;
  for (const Pending& call : pending.all()) calls.push_back(&call);
  std::ranges::stable_sort(calls, {}, [](const Pending* call) {
    return std::pair(call->awaited == nullptr, call->is_collective());
  });
  for (const Pending* call : calls) {
    const auto number = [&](int32_t value) {
      return value == format::kAny           ? "any"
             : call->peer() == format::kNone ? ""
                                             : std::to_string(value);
    };
    table.rows.push_back({call->rank(), std::string(call->call->name), number(call->peer()),
                          number(call->tag()), shortened(group_text(*call), 24),
                          call->is_collective() ? std::to_string(call->operation.sequence) : "",
                          call->awaited != nullptr ? shortened(call->awaited->text(), 24) : "",
                          site_text(sites.resolve(*call->record, call->operation.site))});
  }
  return table;
}

// A row for the ranks of a group that have come equally far, the last to arrive first.
Table group_table(const std::vector<GroupView>& groups) {
  Table table{
      "groups", "Collectives queued", {"group", "ranks", "queued", "last", "input", "unmatched"}};
  for (const GroupView& view : groups) {
    if (view.name.empty()) continue;  // Gloo lists one that is none.
    std::map<std::tuple<std::optional<int64_t>, std::string, std::string, int64_t>, job::RankSet>
        alike;
    for (const auto& [rank, progress] : view.by_rank) {
      const Call* last = progress.queued ? progress.collective(*progress.queued) : nullptr;
      alike[{progress.queued, last != nullptr ? last->name : "",
             last != nullptr ? last->shapes : "",
             progress.group != nullptr ? std::ssize(progress.group->open_transfers) : 0}]
          .add(rank);
    }
    for (const auto& [state, ranks] : alike) {
      const auto& [queued, name, shapes, transfers] = state;
      table.rows.push_back({view.name, ranks.text(), queued, name, shapes, transfers});
    }
  }
  return table;
}

Json site_json(Json object, const job::Site& site) {
  object.update({{"function", or_null(site.function)},
                 {"file", or_null(site.file)},
                 {"line", site.line != 0 ? Json(site.line) : Json()}});
  return object;
}

Json row_json(const Totals::Row& row) {
  return {{"name", row.call},
          {"calls", row.calls},
          {"bytes", row.bytes},
          {"total_ns", row.total_ns},
          {"wait_ns", row.wait_ns}};
}

Json sites_json(const Totals& totals) {
  Json rows = Json::array();
  for (const Totals::Row& row : totals.sites)
    rows.emplace_back(site_json(row_json(row), row.site))["ranks"] = row.ranks.text();
  return rows;
}

Json pending_json(const Pending& call, SiteResolver& sites) {
  constexpr size_t kLongestSet = 200;
  const bool has_peer = call.peer() != format::kNone;
  return site_json(
      {{"rank", call.rank()},
       {"call", call.call->name},
       {"peer", or_null(if_given(call.peer()))},
       {"tag", or_null(if_given(has_peer ? call.tag() : -1))},
       {"group", or_null(shortened(group_text(call), kLongestSet))},
       {"sequence", call.is_collective() ? Json(call.operation.sequence) : Json()},
       {"bytes", call.operation.bytes},
       {"waiting_in", call.waiter ? Json(call.waiter->call->name) : Json()},
       {"waits_for",
        call.awaited != nullptr ? Json(shortened(call.awaited->text(), kLongestSet)) : Json()}},
      sites.resolve(*call.record, call.operation.site));
}

// The oldest first.
Json recent_json(const Record& record, SiteResolver& sites) {
  Json calls = Json::array();
  record.for_each<format::Thread>([&](const format::Thread& thread) {
    for (uint64_t back = std::min<uint64_t>(thread.calls, format::kRemembered); back-- > 0;) {
      const format::Thread::Entry& entry =
          thread.latest[(thread.calls - back) % format::kRemembered];
      if (const format::Call* call = record.call_at(entry.site)) {
        calls.push_back(site_json({{"call", call->name},
                                   {"thread", thread.tid},
                                   {"start_ns", record.wall_ns(entry.begin)},
                                   {"to", or_null(if_given(entry.destination))},
                                   {"from", or_null(if_given(entry.source))}},
                                  sites.resolve(record, entry.site)));
      }
    }
  });
  return {{"rank", record.rank()}, {"calls", calls}};
}

}  // namespace

std::string report_text(const Report& report, const Style& style, size_t most_rows) {
  const auto& [totals, pending, groups, sites] = report;
  const std::string queued = group_table(groups).text(style, most_rows);
  if (totals.ranks.empty()) return queued.empty() ? "No collective was queued.\n" : queued;
  std::string text = fmt::format("MPI calls of {}.\n", counted(totals.ranks.size(), "rank"));
  const job::RankSet missing =
      pending.job().empty()
          ? job::RankSet()
          : job::RankSet::between(0, std::ssize(pending.job()) - 1).without(totals.ranks);
  if (!missing.empty())
    text += fmt::format("There is no record of rank{} {}.\n", missing.size() > 1 ? "s" : "",
                        shortened(missing.text(), 200));
  for (const Table& table : {time_table("By call", "name", totals.calls),
                             time_table("By call site", "call", totals.sites),
                             time_table("By rank", "rank", totals.by_rank), pair_table(totals),
                             pending_table(pending, sites)}) {
    if (!table.rows.empty()) text += '\n' + table.text(style, most_rows);
  }
  if (is_proven_deadlock(pending))
    text += "\nThese calls can never finish. sonde report looks for the cause.\n";
  return queued.empty() ? text : text + '\n' + queued;
}

std::string report_json(const Report& report, const Warnings& warnings) {
  const auto& [totals, pending, groups, sites] = report;
  constexpr size_t kMostRecent = 64;
  Json all = {{"ranks", totals.ranks.text()}, {"deadlock", is_proven_deadlock(pending)}};
  for (const char* key : {"calls", "sites", "by_rank", "pairs", "pending", "recent"})
    all[key] = Json::array();
  for (const Totals::Row& row : totals.calls) all["calls"].push_back(row_json(row));
  all["sites"] = sites_json(totals);
  for (const Totals::Row& row : totals.by_rank)
    all["by_rank"].push_back({{"rank", row.ranks.first()},
                              {"calls", row.calls},
                              {"bytes", row.bytes},
                              {"total_ns", row.total_ns},
                              {"wait_ns", row.wait_ns}});
  for (const Totals::Pair& pair : totals.pairs)
    all["pairs"].push_back(
        {{"from", pair.from}, {"to", pair.to}, {"messages", pair.messages}, {"bytes", pair.bytes}});
  for (const Pending& call : pending.all()) all["pending"].push_back(pending_json(call, sites));
  for (const Record* record : pending.job()) {
    if (record != nullptr && !record->has(format::Header::finalized) &&
        all["recent"].size() < kMostRecent)
      all["recent"].push_back(recent_json(*record, sites));
  }
  all["groups"] = group_table(groups).json();
  all["warnings"] = warnings.list();
  return dump(all) + '\n';
}

Json overview_json(const Report& report) {
  constexpr size_t kMostPending = 1000;
  std::vector<std::pair<Json, job::RankSet>> alike;
  std::map<std::string, size_t> numbers;
  for (const Pending& call : report.pending.all()) {
    Json row = pending_json(call, report.sites);
    for (const char* key : {"rank", "bytes"}) row.erase(key);
    const auto [entry, is_new] = numbers.try_emplace(dump(row), alike.size());
    if (is_new) alike.emplace_back(std::move(row), job::RankSet());
    alike[entry->second].second.add(call.rank());
  }
  std::ranges::stable_sort(alike, {}, [](const auto& entry) { return entry.second.size(); });
  Json pending = Json::array();
  for (auto& [row, ranks] : std::span(alike).first(std::min(alike.size(), kMostPending)))
    pending.emplace_back(std::move(row))["ranks"] = ranks.text();
  return {{"sites", sites_json(report.totals)},
          {"pending", pending},
          {"more_pending", alike.size() - pending.size()},
          {"groups", group_table(report.groups).json()}};
}

}  // namespace sonde::comm
