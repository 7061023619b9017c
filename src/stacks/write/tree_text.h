#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"
#include "stacks/write/suspects.h"

namespace sonde::stacks {

// The merged stacks below one of the tree's roots, indented only where they part.
std::string tree_text(const Analysis& analysis, size_t root, const TextOptions& options);

// The whole tree for Graphviz. Nodes that only suspects reach are red.
std::string tree_dot(const Analysis& analysis, const Suspects& suspects);

}  // namespace sonde::stacks
