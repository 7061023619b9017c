#pragma once

#include <functional>

#include "base/input.h"
#include "logs/read/splitter.h"

namespace sonde::logs {

// Gives `take` all of the input, chunk by chunk, in order and one call at a time. In a large file,
// two threads take turns: while one is in `take`, the other reads and splits the next chunk.
void for_each_chunk(Input& input, const std::function<void(const std::vector<Piece>&)>& take);

}  // namespace sonde::logs
