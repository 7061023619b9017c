// Takes the stacks of allocations, and lends the room that this and writing need.
#pragma once

#include <cstdint>
#include <optional>

namespace sonde::agent::heap {

// The caller's stack as a node of the call tree; absent if it could not be taken.
std::optional<uint32_t> take_own_stack();

// Runs `work` on a large stack, with signals held back. False if there is none to be had.
bool call_in_workspace(void (*work)());

// In the child of a fork.
void release_workspaces();

}  // namespace sonde::agent::heap
