// The figures of each rank.
#pragma once

#include "base/json_fwd.h"
#include "serve/evidence.h"
#include "verdict/slow/slow.h"

namespace sonde::serve {

// One array for each figure, with an element for each rank in ascending order.
Json rank_map_json(const Evidence& evidence, const verdict::Performance& performance);

}  // namespace sonde::serve
