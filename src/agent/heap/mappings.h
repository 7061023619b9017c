// The sampled anonymous mappings that are still held. Unlike a block, one can be given back in
// parts, or together with its neighbours.
#pragma once

#include <optional>

#include "agent/heap/ledger.h"

namespace sonde::agent::heap {

// In the child of a fork.
void clear_mappings();

// Charges it to the ledger, or counts it as lost.
void add_mapping(const void* start, size_t size, const Charge& charge);

// Takes what lies in the range off the ledger. Returns the charge of the last such part.
std::optional<Charge> remove_mappings(const void* start, size_t size);

}  // namespace sonde::agent::heap
