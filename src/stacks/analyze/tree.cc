#include "stacks/analyze/tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

class Merger {
 public:
  void add(const Process& process, const Thread& thread, const Wait& cut, uint32_t member,
           size_t root) {
    size_t node = root;
    count(node, member);
    for (size_t i = thread.frames.size(); i-- > cut.frame;) {
      const Frame& frame = thread.frames[i];
      const bool is_cut = cut && i == cut.frame;
      for (size_t depth = frame.levels->size(); depth-- > (is_cut ? cut.level : 0);) {
        const Level& level = (*frame.levels)[depth];
        const uint64_t label =
            is_cut && depth == cut.level ? intern(level.function) : label_of(process, frame, level);
        const auto [child, is_new] = children_.try_emplace(node << 32 | label, tree_.size());
        if (is_new) {
          tree_[node].children.push_back(tree_.size());
          tree_.push_back({node, &process, &frame, &level});
        }
        node = child->second;
        count(node, member);
      }
    }
  }

  Tree finish() {
    for (TreeNode& node : tree_) {
      std::ranges::stable_sort(node.children, std::greater(),
                               [&](size_t child) { return tree_[child].members.size(); });
    }
    return std::move(tree_);
  }

 private:
  void count(size_t number, uint32_t member) {
    TreeNode& node = tree_[number];
    ++node.threads;
    if (node.members.empty() || node.members.back() != member) node.members.push_back(member);
  }

  uint64_t intern(const std::string& text) {
    return labels_.try_emplace(text, labels_.size()).first->second;
  }

  // Frames at one address of one binary share their levels, so most are known by their address.
  uint64_t label_of(const Process& process, const Frame& frame, const Level& level) {
    if (level.function.empty()) return intern(frame_key(process, frame));
    const auto make = [&] {
      return intern(fmt::format("{} {}:{}", level.function, base_name(level.file), level.line));
    };
    if (frame.is_given) return make();
    const auto [entry, is_new] = by_level_.try_emplace(&level);
    if (is_new) entry->second = make();
    return entry->second;
  }

  Tree tree_ = Tree(2);
  std::unordered_map<uint64_t, size_t> children_;
  std::unordered_map<std::string, uint64_t> labels_;
  std::unordered_map<const Level*, uint64_t> by_level_;
};

}  // namespace

Tree merge_stacks(const std::vector<Process>& processes, const std::vector<Member>& members,
                  bool whole) {
  Merger merger;
  for (uint32_t number = 0; number < members.size(); ++number) {
    const Member& member = members[number];
    if (member.thread != nullptr) {
      merger.add(processes[member.lead], *member.thread, whole ? Wait{} : member.wait, number,
                 kLeadRoot);
    }
    for (const size_t index : member.processes) {
      for (const Thread& thread : processes[index].threads) {
        const bool is_lead =
            member.thread != nullptr && index == member.lead &&
            (&thread == member.thread || (thread.tid && thread.tid == member.thread->tid));
        if (is_lead || thread.frames.empty() || processes[index].has_crashed()) continue;
        merger.add(processes[index], thread, whole ? Wait{} : find_wait(processes[index], thread),
                   number, kOtherRoot);
      }
    }
  }
  return merger.finish();
}

}  // namespace sonde::stacks
