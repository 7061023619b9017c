// Each process group as all of its ranks saw it.
#pragma once

#include <span>

#include "comm/model.h"

namespace sonde::comm {

// How far one rank has come in one group.
struct Progress {
  const Flight* flight = nullptr;
  const Group* group = nullptr;   // Null if its dump does not mention the group.
  std::optional<int64_t> queued;  // Its last collective; absent if the dump has lost that.
  int64_t completed = 0;          // The last one that is known to have finished.
  std::optional<int64_t> first_open;

  const Call* collective(int64_t number) const;
};

struct GroupView {
  std::string name;
  std::string description;
  job::RankSet members;
  std::map<int64_t, Progress> by_rank;  // Of the members that left a dump.
  // Gloo's dumps list no members, so a rank that has never used the group may be one too.
  job::RankSet possible_members;
};

std::vector<GroupView> view_groups(std::span<const Flight> flights);

}  // namespace sonde::comm
