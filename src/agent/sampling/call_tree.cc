#include "agent/sampling/call_tree.h"

#include <sys/mman.h>

#include <algorithm>

#include "agent/system.h"

namespace sonde::agent {
namespace {

// Pages cost nothing until they are written.
struct Tree {
  std::atomic<uint32_t> allocated;
  std::atomic<uint32_t> ready;
  std::atomic<uint32_t> name_bytes;
  std::atomic<bool> is_naming;
  std::array<std::atomic<uint32_t>, size_t{1} << 16> chains;
  std::array<uint8_t, size_t{16} << 20> names;
  std::array<TreeNode, kMostNodes> nodes;  // Only the first `capacity` are mapped.
};

Tree* tree = nullptr;
size_t capacity = 0;

size_t mapped_size() { return sizeof(Tree) - (kMostNodes - capacity) * sizeof(TreeNode); }

std::atomic<uint32_t>& chain_of(uint64_t hash) { return tree->chains[hash % tree->chains.size()]; }

}  // namespace

bool set_up_call_tree(size_t nodes) {
  if (tree != nullptr) return true;
  capacity = nodes;
  tree = static_cast<Tree*>(map_memory(mapped_size()));
  return tree != nullptr;
}

void clear_call_tree() { sys(SYS_madvise, tree, mapped_size(), MADV_DONTNEED); }

TreeNode* find_node(uint64_t hash) {
  for (uint32_t link = chain_of(hash); link != 0; link = tree->nodes[link - 1].next) {
    if (tree->nodes[link - 1].hash == hash) return &tree->nodes[link - 1];
  }
  return nullptr;
}

// Two threads may add the same stack at once. Readers merge the twins.
TreeNode* add_node(uint64_t hash, const TreeNode* parent, uint64_t address, int32_t module) {
  if (tree->allocated >= capacity) return nullptr;
  const uint32_t number = tree->allocated++;
  if (number >= capacity) return nullptr;
  TreeNode& node = tree->nodes[number];
  node.raw = {address, parent != nullptr ? number_of(*parent) : record::kNoParent, module};
  node.hash = hash;
  node.next = chain_of(hash);
  while (!chain_of(hash).compare_exchange_weak(node.next, number + 1)) {
  }
  node.is_ready = true;
  return &node;
}

uint32_t number_of(const TreeNode& node) { return &node - tree->nodes.data(); }

std::optional<uint64_t> add_name(std::initializer_list<Bytes> parts) {
  if (tree->is_naming.exchange(true)) return std::nullopt;
  size_t end = tree->name_bytes;
  for (const Bytes part : parts) end += part.size();
  std::optional<uint64_t> start;
  if (end <= tree->names.size()) {
    start = tree->name_bytes;
    uint8_t* at = &tree->names[*start];
    for (const Bytes part : parts) at = std::ranges::copy(part, at).out;
    tree->name_bytes = end;
  }
  tree->is_naming = false;
  return start;
}

std::span<TreeNode> tree_nodes() {
  uint32_t ready = tree->ready;
  while (ready < capacity && tree->nodes[ready].is_ready) ++ready;
  tree->ready = ready;
  return {tree->nodes.data(), ready};
}

Bytes tree_names() { return {tree->names.data(), tree->name_bytes}; }

}  // namespace sonde::agent
