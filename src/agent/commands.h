// The processes of a job that are neither ranks nor its first: a script's commands, and helpers.
#pragma once

namespace sonde::agent {

// Whether the program may be the user's. The system's tools fail all the time, and mean no harm.
bool is_users_program();

// Called before a command records its failure. Only the files of the latest ones on a host are
// kept, so that a loop of failing commands cannot fill the disk. For the holder of the capture
// lock.
void open_commands_file();

}  // namespace sonde::agent
