// A hash table from nonzero words to plain values, without the C++ runtime. It stays off the job's
// heap, which may be corrupt.
#pragma once

#include <cstdint>

#include "agent/system.h"

namespace sonde::agent::comm {

template <typename Value>
class WordMap {
 public:
  // It lasts until the next change.
  Value* find(uint64_t key) const {
    if (slots_ == nullptr) return nullptr;
    Slot& slot = slots_[slot_of(key)];
    return slot.key == key && key != 0 ? &slot.value : nullptr;
  }

  // False if there is no memory.
  bool set(uint64_t key, const Value& value) {
    if (key == 0 || (2 * size_ >= mask_ && !grow())) return false;
    Slot& slot = slots_[slot_of(key)];
    size_ += slot.key == 0 ? 1 : 0;
    slot = {key, value};
    return true;
  }

  // Later entries move up, so that no search has to pass over a hole.
  void erase(uint64_t key) {
    if (find(key) == nullptr) return;
    size_t hole = slot_of(key);
    for (size_t at = (hole + 1) & mask_; slots_[at].key != 0; at = (at + 1) & mask_) {
      if (((at - home_of(slots_[at].key)) & mask_) < ((at - hole) & mask_)) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole].key = 0;
    --size_;
  }

 private:
  struct Slot {
    uint64_t key;
    Value value;
  };

  size_t home_of(uint64_t key) const { return ((key * 0x9e3779b97f4a7c15) >> 36) & mask_; }

  size_t slot_of(uint64_t key) const {
    size_t at = home_of(key);
    while (slots_[at].key != key && slots_[at].key != 0) at = (at + 1) & mask_;
    return at;
  }

  [[gnu::noinline, gnu::cold]] bool grow() {
    const size_t old_count = slots_ == nullptr ? 0 : mask_ + 1;
    const size_t count = old_count == 0 ? 64 : 2 * old_count;
    auto* slots = static_cast<Slot*>(map_memory(count * sizeof(Slot)));
    if (slots == nullptr) return false;
    Slot* old = slots_;
    slots_ = slots;
    mask_ = count - 1;
    for (size_t i = 0; i < old_count; ++i) {
      if (old[i].key != 0) slots_[slot_of(old[i].key)] = old[i];
    }
    if (old != nullptr) sys(SYS_munmap, old, old_count * sizeof(Slot));
    return true;
  }

  Slot* slots_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

inline uint64_t mixed(uint64_t a, uint64_t b) {
  const uint64_t product = (a ^ (b + 0x9e3779b97f4a7c15 + (a << 6))) * 0xff51afd7ed558ccd;
  return (product ^ (product >> 32)) | (uint64_t{1} << 63);
}

}  // namespace sonde::agent::comm
