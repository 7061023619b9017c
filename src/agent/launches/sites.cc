#include "agent/launches/sites.h"

#include <pthread.h>
#include <sys/mman.h>

#include <utility>

#include "agent/sampling/sanitized.h"
#include "agent/sampling/stack_taker.h"

namespace sonde::agent::launches {
namespace {

// Code that was generated at run time is slow to unwind. What a stack costs beyond the allowance
// is a debt, which a share of the passing time pays off.
constexpr int64_t kAllowanceNs = 3000;
constexpr int64_t kHighestDebt = 250 * kMillisecond;
constexpr int64_t kShareOfTime = 50;

struct Workspace {
  StackTaker taker;
  LastingPages pages;
  int tid;
  int64_t debt_ns;
  int64_t paid_ns;
};

pthread_key_t workspace_key;
bool has_key = false;

void free_workspace(void* workspace) { sys(SYS_munmap, workspace, sizeof(Workspace)); }

Workspace* own_workspace() {
  if (!has_key || is_sanitized()) return nullptr;
  auto* own = static_cast<Workspace*>(pthread_getspecific(workspace_key));
  if (own != nullptr) return own;
  own = static_cast<Workspace*>(map_memory(sizeof(Workspace)));
  if (own == nullptr) return nullptr;
  own->tid = own_tid();
  own->taker.set_urgency(Urgency::must_succeed);
  own->taker.take_in_calls(own->pages);
  pthread_setspecific(workspace_key, own);
  return own;
}

uint64_t hash_of(const Label& label) {
  uint64_t hash = extend_hash(label.name.size(), label.kind);
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= label.name.size(); at += sizeof word) {
    std::memcpy(&word, &label.name[at], sizeof word);
    hash = extend_hash(hash, word);
  }
  for (; at < label.name.size(); ++at) hash = extend_hash(hash, label.name[at]);
  return hash;
}

// Each name is stored once, in a node that has no stack.
const TreeNode* node_of(const Label& label, uint64_t hash) {
  if (const TreeNode* known = find_node(hash)) return known;
  const std::string_view name(label.name.data(), std::min(label.name.size(), format::kLongestName));
  const std::optional<uint64_t> place = add_name({as_bytes(name), record::terminated("")});
  return place ? add_node(hash, nullptr, *place, label.kind) : nullptr;
}

uint32_t site_below(LaunchFile& file, const TreeNode* stack, const Label& label) {
  const uint64_t name_hash = hash_of(label);
  const uint64_t hash = stack != nullptr ? extend_hash(stack->hash, name_hash) : name_hash;
  if (const TreeNode* known = find_node(hash)) return number_of(*known);
  const TreeNode* site = node_of(label, name_hash);
  if (site != nullptr && stack != nullptr) {
    if (const TreeNode* leaf = add_node(hash, stack, site->raw.address, label.kind)) site = leaf;
  }
  file.save_stacks();
  return site != nullptr ? number_of(*site) : format::kNoSite;
}

}  // namespace

bool set_up_sites() {
  constexpr size_t kNodes = size_t{1} << 18;
  has_key = has_key || pthread_key_create(&workspace_key, free_workspace) == 0;
  return set_up_call_tree(kNodes);
}

uint32_t take_site(LaunchFile& file, const Label& label, int64_t time_ns) {
  Workspace* own = own_workspace();
  if (own == nullptr) return site_without_stack(file, label);
  const int64_t passed = std::max<int64_t>(time_ns - std::exchange(own->paid_ns, time_ns), 0);
  own->debt_ns = std::max<int64_t>(own->debt_ns - passed / kShareOfTime, 0);
  if (own->debt_ns > kHighestDebt) return site_without_stack(file, label);
  const TreeNode* stack = own->taker.take(current_registers(), own->tid, record::kSampled);
  // A thread that was preempted or stopped meanwhile has not spent that time.
  constexpr int64_t kDearestStack = kMillisecond;
  own->debt_ns += std::clamp<int64_t>(wall_time() - time_ns, 0, kDearestStack) - kAllowanceNs;
  return site_below(file, stack, label);
}

uint32_t site_without_stack(LaunchFile& file, const Label& label) {
  return site_below(file, nullptr, label);
}

void forget_sites() {
  clear_call_tree();
  reset_module_lock();
  if (void* own = has_key ? pthread_getspecific(workspace_key) : nullptr) {
    free_workspace(own);
    pthread_setspecific(workspace_key, nullptr);
  }
}

}  // namespace sonde::agent::launches
