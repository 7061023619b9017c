// Ends a job that the viewer has started.
#pragma once

namespace sonde::serve {

// Ends all that this `sonde run` has started, and returns when it is gone. The `sonde run` gets
// SIGTERM first, so that it takes stacks. It must be a child that has not been waited for.
void stop_job(int supervisor);

}  // namespace sonde::serve
