#include "profile/write/exports.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sonde::profile {
namespace {

std::string shares_text(const Spread& spread) {
  return fmt::format("{:.2f}%/{:.2f}%/{:.2f}%", 100 * spread.average, 100 * spread.highest,
                     100 * spread.lowest);
}

// A graph of all functions could not be laid out, nor read.
std::set<uint32_t> functions_to_draw(const Summary& shares) {
  constexpr size_t kMost = 80;
  constexpr double kSmallest = 0.005;
  std::vector<uint32_t> functions = shares.ranking;
  std::erase_if(functions,
                [&](uint32_t i) { return shares.functions[i].total.highest < kSmallest; });
  std::ranges::stable_sort(functions, std::greater(),
                           [&](uint32_t i) { return shares.functions[i].total.average; });
  functions.resize(std::min(functions.size(), kMost));
  return {functions.begin(), functions.end()};
}

// Parameters would make most boxes wider than the page.
std::string box_name(const Function& function) {
  constexpr size_t kLongest = 60;
  const bool has_parameters = function.symbol.starts_with("_Z") && !function.name.starts_with('(');
  const std::string name =
      function.name.substr(0, has_parameters ? function.name.find('(') : std::string::npos);
  return dot_escaped(shortened(name, kLongest));
}

}  // namespace

std::string to_folded(const Profile& profile, const Summary& summary) {
  std::vector<std::string> names;
  for (const Function& function : profile.functions) {
    std::ranges::replace(names.emplace_back(printable(function.name)), ';', ',');
  }
  std::string text;
  std::vector<uint32_t> path;
  for (const Call& leaf : summary.calls) {
    if (leaf.self.samples == 0) continue;
    for (const Call* call = &leaf; call != summary.calls.data();
         call = &summary.calls[call->parent])
      path.push_back(call->function);
    for (; !path.empty(); path.pop_back())
      (text += names[path.back()]) += path.size() > 1 ? ';' : ' ';
    text += fmt::format("{}\n", leaf.self.samples);
  }
  return text;
}

std::string to_dot(const Profile& profile, const Summary& shares) {
  const std::set<uint32_t> drawn = functions_to_draw(shares);
  std::string text =
      "digraph calls {\n  node [shape=box, style=filled, fontname=Helvetica];\n  edge "
      "[fontname=Helvetica];\n";
  if (drawn.empty()) text += "  none [label=\"no samples\"];\n";
  for (const uint32_t i : drawn) {
    const Cost& cost = shares.functions[i];
    text += fmt::format("  f{} [label=\"{}\\n{}\\n{}\", fillcolor=\"0.04 {:.3f} 1\"];\n", i,
                        box_name(profile.functions[i]), shares_text(cost.total),
                        shares_text(cost.self), std::min(0.03 + 2 * cost.self.average, 0.7));
  }
  for (const auto& [ends, share] : shares.edges) {
    if (!drawn.contains(ends.first) || !drawn.contains(ends.second) || share.highest < 0.001)
      continue;
    text += fmt::format("  f{} -> f{} [label=\" {:.2f}%\", penwidth={:.2f}];\n", ends.first,
                        ends.second, 100 * share.average, 0.7 + 4 * share.average);
  }
  return text + "}\n";
}

}  // namespace sonde::profile
