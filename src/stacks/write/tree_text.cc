#include "stacks/write/tree_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sonde::stacks {
namespace {

constexpr size_t kMostBranches = 8;
constexpr size_t kFramesAtEachEnd = 24;
constexpr size_t kDeepestIndent = 24;

// A node and those below it through which all of its threads go.
std::vector<size_t> chain_from(const Tree& tree, size_t node) {
  std::vector<size_t> chain = {node};
  while (tree[node].children.size() == 1 &&
         tree[tree[node].children[0]].threads == tree[node].threads) {
    chain.push_back(node = tree[node].children[0]);
  }
  return chain;
}

std::string who_text(const Analysis& analysis, const TreeNode& node) {
  std::string members = members_text(analysis, {node.members.begin(), node.members.end()});
  if (node.threads == node.members.size()) return members;
  return fmt::format("{} ({} threads)", members, node.threads);
}

std::vector<std::string> chain_lines(const Tree& tree, const std::vector<size_t>& chain,
                                     const TextOptions& options) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < chain.size(); ++i) {
    if (!options.everything && i == kFramesAtEachEnd && chain.size() > 3 * kFramesAtEachEnd) {
      i = chain.size() - kFramesAtEachEnd;
      lines.push_back(options.style.faint(fmt::format("... {} more frames", i - kFramesAtEachEnd)));
    }
    const TreeNode& node = tree[chain[i]];
    if (node.level == nullptr) continue;
    lines.push_back(level_text(*node.process, *node.frame, *node.level, options.style));
  }
  return lines;
}

}  // namespace

std::string tree_text(const Analysis& analysis, size_t root, const TextOptions& options) {
  const Tree& tree = analysis.tree;
  struct Branch {
    size_t node;
    size_t depth;
    size_t left_out;  // If not 0, it stands for this many that are not shown.
  };
  std::string text;
  for (std::vector<Branch> pending = {{root, 1, 0}}; !pending.empty();) {
    const auto [node, depth, left_out] = pending.back();
    pending.pop_back();
    const std::string indent(2 * std::min(depth, kDeepestIndent), ' ');
    if (left_out > 0) {
      text += indent + options.style.left_out(left_out, "branches") + '\n';
      continue;
    }
    const std::vector<size_t> chain = chain_from(tree, node);
    const std::vector<std::string> lines = chain_lines(tree, chain, options);
    if (!lines.empty()) text += indent + options.style.alarm(who_text(analysis, tree[node])) + '\n';
    for (const std::string& line : lines) text += fmt::format("{}| {}\n", indent, line);
    const std::vector<size_t>& children = tree[chain.back()].children;
    const size_t shown =
        options.everything ? children.size() : std::min(children.size(), kMostBranches);
    const size_t below = lines.empty() ? depth : depth + 1;
    if (shown < children.size()) pending.push_back({0, below, children.size() - shown});
    for (size_t i = shown; i-- > 0;) pending.push_back({children[i], below, 0});
  }
  return text;
}

std::string tree_dot(const Analysis& analysis, const Suspects& suspects) {
  const Tree& tree = analysis.tree;
  job::RankSet ranks;
  std::set<std::optional<int64_t>> pids;
  for (const Suspect& suspect : suspects.list) {
    ranks.add(suspect.subject.ranks);
    pids.insert(suspect.subject.pid);
  }
  const auto is_suspect = [&](uint32_t number) {
    const Member& member = analysis.members[number];
    return member.rank ? ranks.contains(*member.rank)
                       : pids.contains(analysis.processes[member.lead].pid);
  };
  std::string text = "digraph stacks {\n  node [shape=box, fontname=monospace];\n";
  std::vector<std::pair<size_t, size_t>> pending = {{kOtherRoot, kOtherRoot},
                                                    {kLeadRoot, kLeadRoot}};
  while (!pending.empty()) {
    const auto [node, parent] = pending.back();
    pending.pop_back();
    if (tree[node].threads == 0) continue;
    const std::vector<size_t> chain = chain_from(tree, node);
    std::string label = node == kLeadRoot    ? "Main threads\\l"
                        : node == kOtherRoot ? "Other threads\\l"
                                             : "";
    for (const std::string& line : chain_lines(tree, chain, {})) label += dot_escaped(line) + "\\l";
    text += fmt::format("  n{} [label=\"{}\"{}];\n", node, label,
                        std::ranges::all_of(tree[node].members, is_suspect) ? ", color=red" : "");
    if (parent != node) {
      text += fmt::format("  n{} -> n{} [label=\" {}\"];\n", parent, node,
                          dot_escaped(who_text(analysis, tree[node])));
    }
    for (const size_t child : tree[chain.back()].children) pending.emplace_back(child, node);
  }
  return text + "}\n";
}

}  // namespace sonde::stacks
