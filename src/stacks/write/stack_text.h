// One thread's stack, for people.
#pragma once

#include "base/terminal.h"
#include "stacks/model.h"

namespace sonde::stacks {

struct TextOptions {
  Style style;
  bool everything = false;  // Fold and leave out nothing.
  std::string sysroot;
};

// "relax(Grid&) at /src/solver.cc:40", or the module and offset where there is no line.
std::string level_text(const Process& process, const Frame& frame, const Level& level,
                       const Style& style);

// Numbered frames with recursion folded, and why the stack ends if it is not whole.
std::string stack_text(const Process& process, const Thread& thread, const TextOptions& options);

// The source around the innermost frame of the user's own code; empty if none can be read.
std::string source_text(const Process& process, const Thread& thread, const TextOptions& options);

// Only the user's innermost frames and the call that they made, and the source around that.
std::string short_stack_text(const Process& process, const Thread& thread,
                             const TextOptions& options);

std::string registers_text(const Process& process, const Thread& thread);

}  // namespace sonde::stacks
