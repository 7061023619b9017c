// The children that have failed, so that a script's end can be traced to the right command.
#pragma once

#include "agent/journal.h"

namespace sonde::agent {

void set_up_children();

// Adds the one that has likeliest brought about an exit with this status, if any has failed.
void write_failed_child(Journal& journal, int status);

}  // namespace sonde::agent
