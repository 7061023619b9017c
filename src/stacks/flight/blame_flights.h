#pragma once

#include "stacks/analyze/analysis.h"

namespace sonde::stacks {

// Compares the ranks' flight-recorder dumps in each process group, and adds suspects and notes.
void blame_flights(Analysis& analysis);

}  // namespace sonde::stacks
