// This process's heap profile in the run folder. SIGKILL gives no warning, so it is brought up to
// date whenever the memory held has changed by much.
#pragma once

#include "record/rank.h"

namespace sonde::agent::heap {

// Called once at the start. False if the environment names no run folder.
bool set_up_heap_file(char** environment, const record::Placement& placement);

// In the child of a fork.
void forget_heap_file();

void set_placement(const record::Placement& placement);

void save_if_due();
void save_at_exit();

}  // namespace sonde::agent::heap
