// The stacks that have been sampled, each once, and how often. Any number of handlers add to it at
// once, and none waits for another.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "record/profile.h"

namespace sonde::agent {

struct TreeNode {
  record::ProfileNode raw;
  uint64_t hash;  // Of the whole path to it.
  std::atomic<uint64_t> samples;
  uint64_t written;  // The count that is on disk.
  uint64_t sliced;   // The count at the end of the last slice.
  uint32_t next;     // In its hash chain, plus one.
  std::atomic<bool> is_ready;
};

constexpr size_t kMostNodes = size_t{1} << 21;

// False if there is no room for it in the address space.
bool set_up_call_tree(size_t nodes = kMostNodes);

// In the child of a fork.
void clear_call_tree();

constexpr uint64_t extend_hash(uint64_t hash, uint64_t value) {
  const uint64_t mixed = (hash ^ value) * 0x9e3779b97f4a7c15;
  return mixed ^ mixed >> 32;
}

TreeNode* find_node(uint64_t hash);

// Null if the tree is full.
TreeNode* add_node(uint64_t hash, const TreeNode* parent, uint64_t address, int32_t module);

uint32_t number_of(const TreeNode& node);

// Stores the parts side by side, and returns where; or nothing if there is no room.
std::optional<uint64_t> add_name(std::initializer_list<Bytes> parts);

// Both give all that is whole so far.
std::span<TreeNode> tree_nodes();
Bytes tree_names();

}  // namespace sonde::agent
