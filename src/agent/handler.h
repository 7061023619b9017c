#pragma once

#include <csignal>

namespace sonde::agent {

// Receives the signals that the agent has taken over, ahead of the program's own handlers.
void handle_signal(int signal, siginfo_t* info, void* context);

}  // namespace sonde::agent
