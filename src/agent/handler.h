#pragma once

#include <csignal>

namespace sonde::agent {

// Receives the crash signals and the request signal, ahead of the program's own handlers.
void handle_signal(int signal, siginfo_t* info, void* context);

}  // namespace sonde::agent
