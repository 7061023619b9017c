// Notices a process that learns its rank while it runs: by setting a variable, as under Ray and
// Lightning, or as an argument from PyTorch's mp.spawn.
#pragma once

namespace sonde::agent {

void set_up_late_rank();

}  // namespace sonde::agent
