// Finds the user's own code in a stack.
#pragma once

#include "job/finding.h"
#include "stacks/model.h"

namespace sonde::stacks {

job::Owner owner_of(const Process& process, const Frame& frame, const Level& level);
bool is_in_libc(const Process& process, const Frame& frame);

// The innermost frame with code of `owner`, or of one nearer to the user; the number of frames if
// there is none.
size_t first_frame_of(const Process& process, const Thread& thread, job::Owner owner);

// The frame and level that best tell the user where a thread is, from frame `first` outwards.
struct Position {
  size_t frame = 0;
  size_t level = 0;
  bool is_users = false;
};
std::optional<Position> find_position(const Process& process, const Thread& thread,
                                      size_t first = 0);

job::Site site_of(const Process& process, const Thread& thread, size_t first = 0);

// "sleep, called from fail at job.c:26".
std::string place_text(const job::Site& site);

// What tells a frame from others in any process: its place in the source, or in its module.
std::string frame_key(const Process& process, const Frame& frame);

}  // namespace sonde::stacks
