#include "stacks/flight/blame_flights.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sonde::stacks {
namespace {

using Ranks = std::vector<int64_t>;

// One process group as all of its ranks saw it.
struct Views {
  std::string title;
  std::set<int64_t> ranks;
  std::map<int64_t, const FlightGroup*> by_rank;
};

// In these, ranks may pass inputs of different shapes.
bool may_differ(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return has("all_to_all") || has("alltoall") || has(":gather") || has(":scatter") ||
         has(":barrier") || name.ends_with(":all_gather") || name.ends_with(":reduce_scatter");
}

std::string call_text(const Collective& collective) {
  if (may_differ(collective.name) || collective.shapes.empty()) return collective.name;
  return fmt::format("{} of {}", collective.name, collective.shapes);
}

std::string from_text(const Collective& collective) {
  return collective.site.empty() ? "" : fmt::format(" (from {})", collective.site);
}

std::map<std::string, Views> collect_groups(const std::vector<Flight>& flights) {
  std::map<std::string, Views> groups;
  for (const Flight& flight : flights) {
    for (const auto& [name, group] : flight.groups) {
      Views& views = groups[name];
      if (views.title.empty()) {
        views.title = "process group " + name;
        if (!group.description.empty() && group.description != "undefined") {
          views.title += " (" + group.description + ')';
        }
      }
      if (views.ranks.size() < group.ranks.size())
        views.ranks.insert(group.ranks.begin(), group.ranks.end());
      views.ranks.insert(flight.rank);
      views.by_rank[flight.rank] = &group;
    }
  }
  // Every rank is in the default group, whose list is often left empty.
  for (auto& [name, views] : groups) {
    if (!views.title.ends_with("(default_pg)")) continue;
    constexpr int64_t kLargestJob = int64_t{1} << 20;
    for (const Flight& flight : flights) views.ranks.insert(flight.rank);
    for (int64_t rank = std::min(*views.ranks.rbegin(), kLargestJob); rank-- > 0;)
      views.ranks.insert(rank);
  }
  return groups;
}

// The first collective that some rank has queued and not finished.
std::optional<int64_t> first_open(const Views& views) {
  std::optional<int64_t> first;
  for (const auto& [rank, group] : views.by_rank) {
    for (const auto& [number, collective] : group->collectives) {
      if (collective.state != Collective::completed && (!first || number < *first)) first = number;
    }
  }
  return first;
}

// The first one that some rank has not queued although others have. A back end may also retire a
// collective that timed out, so this counts even where none is open.
std::optional<int64_t> first_uneven(const Views& views) {
  std::set<int64_t> lasts;
  for (const auto& [rank, group] : views.by_rank) {
    lasts.insert(group->collectives.empty() ? 0 : group->collectives.rbegin()->first);
  }
  if (lasts.size() < 2) return std::nullopt;
  return *lasts.begin() + 1;
}

class GroupBlamer {
 public:
  GroupBlamer(Analysis& analysis, const std::set<int64_t>& dumped, const Views& views,
              int64_t number)
      : analysis_(analysis), where_(fmt::format("collective {} of {}", number, views.title)) {
    for (const int64_t rank : views.ranks) {
      const auto view = views.by_rank.find(rank);
      if (!dumped.contains(rank)) {
        undumped_.push_back(rank);
      } else if (view == views.by_rank.end() || view->second->collectives.empty() ||
                 view->second->collectives.rbegin()->first < number) {
        behind_.push_back(rank);
      } else if (const auto it = view->second->collectives.find(number);
                 it != view->second->collectives.end()) {
        calls_[call_text(it->second)].push_back(rank);
        entered_[rank] = &it->second;
      }
    }
  }

  const std::map<int64_t, const Collective*>& entered() const { return entered_; }

  // `waits` are the collectives in which ranks are held up, in any group.
  void blame(const std::map<int64_t, std::string>& waits) {
    if (calls_.empty()) return;
    const auto usual =
        std::ranges::max_element(calls_, {}, [](const auto& call) { return call.second.size(); });
    const std::string awaited =
        fmt::format("{}{}, which ranks {} have queued", usual->first,
                    from_text(*entered_[usual->second[0]]), number_set(usual->second));
    const size_t before = analysis_.suspects.size();
    for (const auto& [call, ranks] : calls_) {
      const bool is_usual = call == usual->first;
      const auto ties = [&](const auto& other) {
        return other.first != usual->first && other.second.size() == usual->second.size();
      };
      if (is_usual && std::ranges::none_of(calls_, ties)) continue;
      for (const int64_t rank : ranks) {
        add(rank, Weight::mismatch,
            fmt::format("queued {}{} as {}{}", call, from_text(*entered_[rank]), where_,
                        is_usual ? ", and as many ranks queued something else"
                                 : ", instead of " + awaited));
      }
    }
    for (const int64_t rank : behind_) {
      const auto wait = waits.find(rank);
      const bool is_victim = wait != waits.end();
      add(rank, is_victim ? Weight::hint : Weight::behind,
          fmt::format("never queued {}: {}{}", where_, awaited,
                      is_victim ? "; but it waits in " + wait->second : ""));
    }
    blame_undumped(awaited);
    if (analysis_.suspects.size() == before) blame_unstarted(usual->first);
  }

  const std::string& where() const { return where_; }

 private:
  void add(int64_t rank, Weight weight, std::string why) {
    analysis_.suspects.push_back({std::nullopt, rank, std::move(why), weight});
  }

  void blame_undumped(const std::string& awaited) {
    if (undumped_.size() > entered_.size() + behind_.size()) {
      analysis_.notes.push_back(
          fmt::format("There are no flight-recorder dumps of {}.", numbered("rank", undumped_)));
      return;
    }
    for (const int64_t rank : undumped_) {
      add(rank, Weight::undumped,
          fmt::format(
              "is dead or silent: it left no flight-recorder dump, and is needed for {}: {}",
              where_, awaited));
    }
  }

  void blame_unstarted(const std::string& call) {
    Ranks unstarted;
    for (const auto& [rank, collective] : entered_) {
      if (collective->state == Collective::scheduled) unstarted.push_back(rank);
    }
    if (2 * unstarted.size() > entered_.size() || unstarted.empty()) {
      analysis_.notes.push_back(
          fmt::format("All ranks have queued {} alike ({}), and it has not finished: look at the "
                      "network and the devices.",
                      where_, call));
      return;
    }
    for (const int64_t rank : unstarted) {
      add(rank, Weight::elsewhere,
          fmt::format("is waiting on the device: it has queued {} ({}), but unlike the other "
                      "ranks' its device has not started it",
                      where_, call));
    }
  }

  Analysis& analysis_;
  std::string where_;
  Ranks undumped_;
  Ranks behind_;
  std::map<std::string, Ranks> calls_;
  std::map<int64_t, const Collective*> entered_;
};

// Calls that do not match can complete, so the trouble may have begun before the open one.
int64_t first_mismatch(const Views& views, int64_t last) {
  std::map<int64_t, std::string> seen;
  int64_t first = last;
  for (const auto& [rank, group] : views.by_rank) {
    for (const auto& [number, collective] : group->collectives) {
      if (number >= first) break;
      const std::string call = call_text(collective);
      if (seen.try_emplace(number, call).first->second != call) first = number;
    }
  }
  return first;
}

}  // namespace

void blame_flights(Analysis& analysis) {
  std::set<int64_t> dumped;
  std::map<int64_t, std::string> waits;
  for (const Flight& flight : analysis.flights) {
    dumped.insert(flight.rank);
    for (const auto& [name, group] : flight.groups) {
      if (group.open_message)
        waits[flight.rank] = group.open_message->name + from_text(*group.open_message);
    }
  }
  const size_t with_messages = waits.size();
  std::vector<GroupBlamer> blamers;
  for (const auto& [name, views] : collect_groups(analysis.flights)) {
    std::optional<int64_t> number = first_open(views);
    if (!number) number = first_uneven(views);
    if (!number) continue;
    const GroupBlamer& blamer =
        blamers.emplace_back(analysis, dumped, views, first_mismatch(views, *number));
    for (const auto& [rank, collective] : blamer.entered()) {
      if (collective->state != Collective::completed) waits[rank] = blamer.where();
    }
  }
  for (GroupBlamer& blamer : blamers) blamer.blame(waits);
  if (!blamers.empty() || dumped.empty()) return;
  analysis.notes.push_back(with_messages == 0
                               ? "Every collective in the flight-recorder dumps has finished."
                               : fmt::format("Every collective has finished, but sends or receives "
                                             "have not: rank {} waits in {}.",
                                             waits.begin()->first, waits.begin()->second));
}

}  // namespace sonde::stacks
