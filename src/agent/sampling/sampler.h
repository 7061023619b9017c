// Samples this process's threads into the call tree. The agent and the linked libraries each have
// a copy, on a signal of its own.
#pragma once

#include "agent/sampling/sampled_thread.h"

namespace sonde::agent {

extern Sampling sampling;

// Chooses the clock. False if there is no room for the tree.
bool set_up_sampling(const record::ProfileSettings& settings, int signal);

void add_own_thread();
void remove_own_thread();

// Where thread starts are not seen: adds the threads that exist now, and then whichever turn up.
void start_discovery();
void stop_discovery();

// In the child of a fork, which has no timers and starts with no samples.
void forget_parents_sampling();

// From the signal's handler, with every signal blocked.
void take_sample(Cause cause, ucontext_t& context);

void credit_waits();

// On a CPU clock: starts a thread that samples the main one, or with `wall` all, while they are
// blocked, without signalling them.
void start_watching_blocked_threads();

}  // namespace sonde::agent
