#include "verdict/missing.h"

#include "base/text.h"

namespace sonde::verdict {
namespace {

// Those whose end is recorded, or who were looked at.
struct Heard {
  explicit Heard(const stacks::Analysis& stacks) {
    std::vector<int64_t> all;
    const auto add = [&](const stacks::Process& process) {
      hosts.insert(process.host);
      if (process.rank) all.push_back(*process.rank);
    };
    for (const stacks::Process& process : stacks.processes) {
      if (process.is_live || process.exit_status || process.has_crashed()) add(process);
    }
    for (const stacks::Process& supervisor : stacks.supervisors) {
      if (supervisor.supervision->job.wait_status >= 0) add(supervisor);
    }
    ranks = job::RankSet(std::move(all));
  }

  job::RankSet ranks;
  std::set<std::string, std::less<>> hosts;
};

// As the launcher of the `sonde run`s numbers them, which may be by node.
job::RankSet unrecorded_shares(const stacks::Analysis& stacks) {
  std::vector<int64_t> present;
  int64_t size = 0;
  for (const stacks::Process& supervisor : stacks.supervisors) {
    if (supervisor.placement.rank < 0) return {};
    present.push_back(supervisor.placement.rank);
    size = std::max<int64_t>(size, supervisor.placement.job_size);
  }
  return job::RankSet::between(0, size - 1).without(job::RankSet(std::move(present)));
}

job::RankSet ranks_in(std::string_view word) {
  auto ranges = parse_number_set(word);
  std::ranges::sort(ranges);
  job::RankSet ranks;
  for (const auto& [first, last] : ranges) ranks.add(job::RankSet::between(first, last));
  return ranks;
}

}  // namespace

std::vector<job::Finding> find_missing(const std::vector<File>& lists,
                                       const stacks::Analysis& stacks) {
  constexpr size_t kMostNamedNodes = 8;
  const Heard heard(stacks);
  const bool are_numbered =
      !stacks.supervisors.empty() && stacks.supervisors[0].placement.rank >= 0;
  // Where each `sonde run` is around a launcher of its own, their numbers are no ranks.
  const bool are_nodes =
      are_numbered && stacks.supervisors[0].placement.job_size != stacks.roster.size;
  job::RankSet absent = unrecorded_shares(stacks);
  std::vector<std::string> hosts;
  job::RankSet silent;
  for (const File& list : lists) {
    const std::string text = list.head(size_t{4} << 20);
    for (std::string_view line : split_lines(text)) {
      const std::string_view host = take_word(line);
      const job::RankSet ranks = ranks_in(take_word(line));
      if (host == "-" && !are_numbered) absent.add(ranks.without(stacks.roster.ranks));
      const bool is_heard = ranks.empty() || are_nodes ? heard.hosts.contains(host)
                                                       : ranks.without(heard.ranks).empty();
      if (host.empty() || host == "-" || is_heard) continue;
      hosts.emplace_back(host);
      silent.add(ranks);
    }
  }
  std::vector<job::Finding> findings;
  if (!hosts.empty()) {
    std::string names;
    for (size_t i = 0; i < std::min(hosts.size(), kMostNamedNodes); ++i)
      names += (i > 0 ? ", " : "") + hosts[i];
    if (hosts.size() > kMostNamedNodes)
      names += fmt::format(" (+{})", hosts.size() - kMostNamedNodes);
    findings.push_back(
        {.kind = job::Kind::nodes_missing,
         .arguments = {{"hosts", names},
                       {"ranks", are_nodes ? job::RankSet() : silent.without(heard.ranks)}},
         .source = {lists[0].name()}});
  }
  if (absent = absent.without(silent); !absent.empty())
    findings.push_back({.kind = are_nodes ? job::Kind::tasks_missing : job::Kind::ranks_missing,
                        .arguments = {{"ranks", absent}, {"tasks", absent.text()}}});
  return findings;
}

}  // namespace sonde::verdict
