#include "agent/heap/blocks.h"

#include <sys/mman.h>

#include <bit>

#include "agent/system.h"

namespace sonde::agent::heap {
namespace {

constexpr int kWays = 8;

struct Bucket {
  std::array<std::atomic<const void*>, kWays> blocks;
  std::array<Charge, kWays> charges;
};

constexpr size_t kTableSize = sizeof(Bucket) << kBucketBits;
Bucket* buckets = nullptr;

// kWays if the bucket is full.
int reserve_way(std::atomic<uint8_t>& used) {
  for (uint8_t bits = used;;) {
    const int way = std::countr_one(bits);
    if (way == kWays || used.compare_exchange_weak(bits, bits | 1U << way)) return way;
  }
}

}  // namespace

bool set_up_blocks() {
  buckets = static_cast<Bucket*>(map_memory(kTableSize));
  return buckets != nullptr;
}

void clear_blocks() {
  sys(SYS_madvise, buckets, kTableSize, MADV_DONTNEED);
  for (std::atomic<uint8_t>& used : occupancy) {
    if (used.load(std::memory_order_relaxed) != 0) used = 0;
  }
}

void add_block(const void* block, const Charge& charge) {
  // An allocator's own functions may have freed the last block at this address unseen.
  remove_block(block);
  const size_t index = bucket_of(block);
  const int way = reserve_way(occupancy[index]);
  if (way == kWays) {
    ++totals.lost;
    return;
  }
  buckets[index].charges[way] = charge;
  buckets[index].blocks[way] = block;
  add_charge(charge);
}

std::optional<Charge> remove_block(const void* block) {
  if (block == nullptr) return std::nullopt;
  const size_t index = bucket_of(block);
  for (unsigned bits = occupancy[index]; bits != 0; bits &= bits - 1) {
    const int way = std::countr_zero(bits);
    if (buckets[index].blocks[way] != block) continue;
    const Charge charge = buckets[index].charges[way];
    buckets[index].blocks[way] = nullptr;
    occupancy[index] &= ~(1U << way);
    remove_charge(charge);
    return charge;
  }
  return std::nullopt;
}

}  // namespace sonde::agent::heap
