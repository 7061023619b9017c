// Records the exception that ends a Python program, while the interpreter still has it. The
// functions through which a program ends are wrapped, so one that runs on pays nothing.
#pragma once

#include <csignal>

namespace sonde::agent {

// The interpreter sets SIGPIPE as it starts and SIGINT as it ends, both times with the GIL.
void note_python_signal_change(int signal);

bool is_python_program();

}  // namespace sonde::agent
