// A timeline for other tools. It is given to `write` in parts, so its size does not matter.
#pragma once

#include "trace/selection.h"

namespace sonde::trace {

using Write = std::function<void(std::string_view)>;

// Chrome's JSON. Reading it gives the same timeline again.
void dump_json(const Store& store, const Selection& selection, const Write& write);

// One row for each kernel that `is_chosen`.
void dump_kernels(const Store& store, const std::function<bool(uint64_t)>& is_chosen,
                  const Write& write);

}  // namespace sonde::trace
