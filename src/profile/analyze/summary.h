// A profile by function, with each figure's spread over the members.
#pragma once

#include <map>

#include "profile/model.h"

namespace sonde::profile {

// In seconds for each member, or in shares of each member's own time.
struct Spread {
  uint64_t samples = 0;  // Of all members.
  double average = 0;
  double highest = 0;
  double lowest = 0;
  size_t highest_member = 0;
  size_t lowest_member = 0;
};

struct Cost {
  Spread self;
  Spread total;  // A recursive function's time counts once.
};

// A path of functions from the root, which is call 0.
struct Call : Cost {
  uint32_t parent = 0;
  uint32_t function = 0;
  std::vector<uint32_t> children;  // The dearest first.
};

struct HotLine {
  const Line* line = nullptr;
  Spread self;
};

struct Summary {
  Spread whole;
  std::vector<Call> calls;  // Parents come before their children.
  std::vector<Cost> functions;
  std::vector<Spread> work;  // Each function's own time outside MPI and its like.
  std::map<std::pair<uint32_t, uint32_t>, Spread> edges;  // By caller and callee.
  std::vector<HotLine> lines;                             // The hottest first.
  std::vector<Spread> sites;

  // The functions that have samples, by their own time and then their total.
  std::vector<uint32_t> ranking;
};

enum class Unit : uint8_t { seconds, shares };

// It points into the profile.
Summary summarize(const Profile& profile, Unit unit = Unit::seconds);

// Functions in which some member works much longer than the average, the worst first.
std::vector<uint32_t> find_imbalance(const Profile& profile, const Summary& summary);

// Empty if there are enough samples to go by.
std::string too_few_samples(const Profile& profile);

}  // namespace sonde::profile
