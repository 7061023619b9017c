// The sampled blocks of malloc that are still held, by address. Entries never move, and only a
// block's owner adds or removes it, so nothing is locked.
#pragma once

#include <array>
#include <optional>

#include "agent/heap/ledger.h"

namespace sonde::agent::heap {

constexpr unsigned kBucketBits = 15;

// A bit for each entry of a bucket that is in use. It is small enough to stay in the cache.
inline constinit std::array<std::atomic<uint8_t>, size_t{1} << kBucketBits> occupancy;

inline size_t bucket_of(const void* block) {
  return reinterpret_cast<uint64_t>(block) * 0x9e3779b97f4a7c15 >> (64 - kBucketBits);
}

// The filter in front of every free().
inline bool may_be_sampled(const void* block) {
  return occupancy[bucket_of(block)].load(std::memory_order_relaxed) != 0;
}

// False if there is no room for it in the address space.
bool set_up_blocks();

// In the child of a fork.
void clear_blocks();

// Charges it to the ledger, or counts it as lost.
void add_block(const void* block, const Charge& charge);

// Takes it off the ledger. Absent if it was not sampled.
std::optional<Charge> remove_block(const void* block);

}  // namespace sonde::agent::heap
