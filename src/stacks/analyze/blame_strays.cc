#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "stacks/analyze/blame.h"

namespace sonde::stacks {
namespace {

using Crowd = std::vector<size_t>;  // Indexes of members.

// The largest first. Members for which `key_of` gives nothing are left out.
template <typename KeyOf>
std::vector<Crowd> crowds_by(const Analysis& analysis, const Crowd& among, const KeyOf& key_of) {
  std::map<std::string_view, Crowd> by_key;
  for (const size_t i : among) {
    const std::string_view key = key_of(analysis.members[i]);
    if (!key.empty()) by_key[key].push_back(i);
  }
  std::vector<Crowd> crowds;
  crowds.reserve(by_key.size());
  for (auto& [key, crowd] : by_key) crowds.push_back(std::move(crowd));
  std::ranges::stable_sort(crowds, std::greater(), [&](const Crowd& crowd) {
    return std::pair(crowd.size(), analysis.members[crowd[0]].wait.kind);
  });
  return crowds;
}

std::string doing(const Member& member) {
  const std::string_view activity = activity_name(member.activity);
  return fmt::format("{}{}in {}", activity, activity.empty() ? "" : " ", member.place);
}

class StrayFinder {
 public:
  explicit StrayFinder(Analysis& analysis) : analysis_(analysis) {
    for (size_t i = 0; i < analysis.members.size(); ++i) {
      const Member& member = analysis.members[i];
      if (member.thread == nullptr) continue;
      present_.push_back(i);
      if (member.wait.kind == Wait::abort) add(i, Weight::dead, "called " + member.place);
      if (member.wait.kind == Wait::none) outside_.push_back(i);
    }
  }

  void run() {
    const std::vector<Crowd> waits = crowds_by(analysis_, present_, [](const Member& member) {
      const bool is_held =
          member.activity != Activity::progressing && member.wait.kind != Wait::abort;
      return is_held ? member.wait.operation : "";
    });
    if (waits.empty()) return blame_odd_ones();
    size_t waiting = 0;
    for (const Crowd& crowd : waits) waiting += crowd.size();
    main_ = &waits[0];
    awaited_ = fmt::format("{}, in which {} wait{}", first(*main_).wait.call,
                           members_text(analysis_, *main_), main_->size() == 1 ? "s" : "");
    blame_outsiders(waiting);
    for (const Crowd& crowd : std::span(waits).subspan(1)) blame_other_wait(crowd);
    blame_other_sites();
  }

 private:
  const Member& first(const Crowd& crowd) const { return analysis_.members[crowd[0]]; }

  void add(size_t index, Weight weight, std::string why) {
    const Member& member = analysis_.members[index];
    analysis_.suspects.push_back({member.lead, member.rank, std::move(why), weight});
  }

  // A few ranks that wait while most compute are only early, or are serving the others.
  void blame_outsiders(size_t waiting) {
    for (const size_t i : outside_) {
      const Member& member = analysis_.members[i];
      const bool moves = member.activity == Activity::progressing;
      if (!member.rank || (outside_.size() > waiting && member.activity != Activity::stuck))
        continue;
      const std::string why = fmt::format("is outside {}: it is {}", awaited_, doing(member));
      if (moves && member.rank == 0) {
        analysis_.notes.push_back(fmt::format(
            "Rank 0 {}. That looks like its usual extra work, and is the cause only if it lasts.",
            why));
      } else {
        add(i, moves ? Weight::hint : Weight::astray, why);
      }
    }
  }

  void blame_other_wait(const Crowd& crowd) {
    const Wait::Kind kind = first(crowd).wait.kind;
    const Wait::Kind main_kind = first(*main_).wait.kind;
    // Sends, receives and waits go together.
    if (kind == Wait::message && main_kind == Wait::message) return;
    const bool is_mismatch = kind == Wait::collective && main_kind == Wait::collective;
    const auto blame = [&](const Crowd& blamed, const std::string& other) {
      for (const size_t i : blamed) {
        const char* what = is_mismatch            ? "is in a different collective"
                           : kind == Wait::device ? "is waiting on the device"
                                                  : "waits elsewhere";
        add(i, is_mismatch || kind == Wait::device ? Weight::elsewhere : Weight::hint,
            fmt::format("{}: {}, instead of {}", what, analysis_.members[i].place, other));
      }
    };
    blame(crowd, awaited_);
    if (is_mismatch && crowd.size() == main_->size()) blame(*main_, first(crowd).wait.call);
  }

  void blame_other_sites() {
    if (first(*main_).wait.kind != Wait::collective || first(*main_).wait.has_root()) return;
    const std::vector<Crowd> sites = crowds_by(analysis_, *main_, std::mem_fn(&Member::place));
    if (2 * sites[0].size() <= main_->size()) return;
    for (const Crowd& crowd : std::span(sites).subspan(1)) {
      for (const size_t i : crowd) {
        if (analysis_.members[i].rank == 0) continue;
        add(i, Weight::weak_hint,
            fmt::format("reached {}, whereas {} reached {}", analysis_.members[i].place,
                        members_text(analysis_, sites[0]), first(sites[0]).place));
      }
    }
  }

  // Where the job waits in no way that is known: those who stand apart from a crowd that stands.
  void blame_odd_ones() {
    const std::vector<Crowd> places = crowds_by(analysis_, present_, std::mem_fn(&Member::key));
    if (places.empty() || 2 * places[0].size() <= present_.size() || !first(places[0]).rank ||
        first(places[0]).activity != Activity::stuck) {
      return;
    }
    const std::string crowd =
        fmt::format("{} are {}", members_text(analysis_, places[0]), doing(first(places[0])));
    for (const Crowd& others : std::span(places).subspan(1)) {
      for (const size_t i : others) {
        const Member& member = analysis_.members[i];
        if (member.rank == 0 && member.activity == Activity::progressing) continue;
        add(i, Weight::hint, fmt::format("is {}, whereas {}", doing(member), crowd));
      }
    }
  }

  Analysis& analysis_;
  Crowd present_;
  Crowd outside_;
  const Crowd* main_ = nullptr;
  std::string awaited_;
};

}  // namespace

void blame_strays(Analysis& analysis) { StrayFinder(analysis).run(); }

}  // namespace sonde::stacks
