// Gives every thread an alternate signal stack, without which a stack overflow runs no handler.
#pragma once

namespace sonde::agent {

// Called once, on the main thread.
void set_up_threads();

}  // namespace sonde::agent
