// Each kernel's counters, summed over its launches and cores.
#pragma once

#include "trace/analyze/counters.h"

namespace sonde::trace {

struct DmaTotal {
  CounterValue bytes;
  std::optional<double> gb_per_s;
};

struct EngineTotal {
  std::string name;
  int64_t calls = 0;
  int64_t time = 0;
  std::string unit;  // Of the engines' work; empty if none was measured.
  CounterValue mcu, mte, mme, vme_cu, vme_vec;
  DmaTotal dma_in, dma_out;
};

// The costliest kernel first. Those without counters are left out.
std::vector<EngineTotal> engine_totals(const Store& store, const Selection& selection);

}  // namespace sonde::trace
