// How a process's memory grew before its end.
#pragma once

#include "system/model.h"

namespace sonde::system {

struct Growth {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t from_bytes = 0;
  int64_t to_bytes = 0;

  int64_t bytes() const { return to_bytes - from_bytes; }
};

// The stretch in which it rose to its peak, without an earlier one that a long rest followed, such
// as the loading of a model.
Growth last_growth(const Process& process);

}  // namespace sonde::system
