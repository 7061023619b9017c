#pragma once

#include "stacks/write/stack_text.h"

namespace sonde::stacks {

// "Thread 7 "worker"", or "3 threads: 7-9".
std::string thread_title(const std::vector<const Thread*>& threads);

// The threads that did not crash. Those whose stacks read the same are shown once.
std::string other_threads_text(const Process& process, const TextOptions& options);

}  // namespace sonde::stacks
