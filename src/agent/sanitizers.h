// Programs that are built with a sanitizer.
#pragma once

namespace sonde::agent {

// A sanitizer's own wrappers work only once it has started, and it sets its handlers past ours.
void start_sanitizers();

// It ends the process with a system call of its own, after a callback.
void watch_sanitizers();

}  // namespace sonde::agent
