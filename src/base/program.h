// Other programs, started without a shell.
#pragma once

#include <string>
#include <vector>

namespace sonde {

// By PATH, unless `command` has a slash. Empty if there is none.
std::string find_program(const std::string& command);

// What it prints. `command[0]` is a path. Throws Error if it cannot start or does not succeed.
std::string output_of(std::vector<std::string> command);

}  // namespace sonde
