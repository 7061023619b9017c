// Who sent what to whom.
#include "base/json.h"
#include "comm/write/report.h"
#include "serve/pages/routes.h"

namespace sonde::serve {
namespace {

// A square of the matrix: `span` senders from `sender`, and as many receivers from `receiver`. In a
// large job, a cell is the sum of `cell` by `cell` ranks.
Json matrix_json(const comm::Totals& totals, const Query& query) {
  constexpr int64_t kMostCells = 128;
  int64_t size = totals.ranks.empty() ? 1 : totals.ranks.last() + 1;
  for (const comm::Totals::Pair& pair : totals.pairs)
    size = std::max({size, pair.from + 1, pair.to + 1});
  const int64_t span = std::clamp<int64_t>(query.number("span", size), 1, size);
  const int64_t sender = std::clamp<int64_t>(query.number("sender", 0), 0, size - span);
  const int64_t receiver = std::clamp<int64_t>(query.number("receiver", 0), 0, size - span);
  const int64_t cell = (span + kMostCells - 1) / kMostCells;
  std::map<std::pair<int64_t, int64_t>, std::pair<int64_t, int64_t>> sums;
  for (const auto& [from, to, messages, bytes] : totals.pairs) {
    if (from < sender || from >= sender + span || to < receiver || to >= receiver + span) continue;
    auto& sum = sums[{(from - sender) / cell, (to - receiver) / cell}];
    trace::accumulate(sum.first, messages);
    trace::accumulate(sum.second, bytes);
  }
  Json cells = Json::array();
  for (const auto& [at, sum] : sums) cells.push_back({at.first, at.second, sum.first, sum.second});
  return {{"size", size},         {"span", span}, {"sender", sender},
          {"receiver", receiver}, {"cell", cell}, {"cells", cells}};
}

}  // namespace

std::string communication_of(Evidence& evidence, const Query& query) {
  const verdict::Run& run = evidence.run();
  const std::vector<comm::Flight>& flights =
      run.flights().empty() ? run.own_flights() : run.flights();
  if (run.records().mpi.empty() && flights.empty()) return "null";
  Warnings warnings;
  comm::SiteResolver sites(run.paths(), warnings);
  const comm::PendingCalls pending(last_job(run.records().mpi, run.roster(), warnings));
  const comm::Report report{sum_up(run.records().mpi, sites), pending, comm::view_groups(flights),
                            sites};
  Json page = overview_json(report);
  page.update({{"matrix", matrix_json(report.totals, query)}, {"warnings", warnings.list()}});
  return dump(page);
}

}  // namespace sonde::serve
