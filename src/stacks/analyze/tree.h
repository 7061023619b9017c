// The stacks of all members, merged from their outermost frames inwards.
#pragma once

#include "stacks/analyze/members.h"

namespace sonde::stacks {

struct TreeNode {
  size_t parent = 0;
  // The first of the frames that it stands for; null in a root.
  const Process* process = nullptr;
  const Frame* frame = nullptr;
  const Level* level = nullptr;
  size_t threads = 0;
  std::vector<uint32_t> members;  // Ascending.
  std::vector<size_t> children;   // Those with the most members first.
};

// Parents come before their children.
using Tree = std::vector<TreeNode>;

// The roots: of each member's most telling thread, and of all other threads.
constexpr size_t kLeadRoot = 0;
constexpr size_t kOtherRoot = 1;

// Stacks end at their wait unless `whole`, since members that poll are all over its inside.
Tree merge_stacks(const std::vector<Process>& processes, const std::vector<Member>& members,
                  bool whole);

}  // namespace sonde::stacks
