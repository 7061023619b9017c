// Other programs, started without a shell.
#pragma once

#include <string>
#include <vector>

namespace sonde {

// By PATH, unless `command` has a slash. Empty if there is none.
std::string find_program(const std::string& command);

// A file of this installation, such as "lib/libsonde_agent.so".
std::string own_file(std::string_view name);

// What it prints. `command[0]` is a path. Throws Error if it cannot start or does not succeed.
std::string output_of(std::vector<std::string> command);

}  // namespace sonde
