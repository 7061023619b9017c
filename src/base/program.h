// Other programs, started without a shell.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace sonde {

// By PATH, unless `command` has a slash. Empty if there is none.
std::string find_program(const std::string& command);

// A file of this installation, such as "lib/libsonde_agent.so".
std::string own_file(std::string_view name);

struct Pipe {
  Pipe();
  Descriptor in;
  Descriptor out;
};

constexpr int kNoStream = -1;

// With these as its stdin, stdout and stderr. `command[0]` is a path. Throws Error.
pid_t start_program(std::vector<std::string> command, const std::array<int, 3>& streams);

// Replaces this process. It returns only on failure, with errno set.
void become_program(std::vector<std::string> command);

// What it prints. `command[0]` is a path. Throws Error if it cannot start, does not succeed, or
// takes longer than `patience`, in which case it is killed.
std::string output_of(const std::vector<std::string>& command,
                      std::optional<std::chrono::duration<double>> patience = {});

// Tries in a silent child process what may abort or hang in another's library.
bool succeeds_in_child(const std::function<bool()>& attempt);

}  // namespace sonde
