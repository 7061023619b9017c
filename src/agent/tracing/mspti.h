// Records Ascend's calls, kernels and collectives through MSPTI.
#pragma once

namespace sonde::tracing::mspti {

// Before the first device is opened, since MSPTI knows only those that it sees being opened.
void start();

// Before the runtime is shut down.
void finish();

}  // namespace sonde::tracing::mspti
