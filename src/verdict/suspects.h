#pragma once

#include "stacks/write/suspects.h"
#include "verdict/run.h"

namespace sonde::verdict {

// Who holds the job up, for `sonde stacks` and `sonde analyze`. It is the verdict on the stacks
// alone: a user who asks for them suspects a hang, however the job stands.
stacks::Suspects find_suspects(const Run& run);

}  // namespace sonde::verdict
