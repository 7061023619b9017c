// Chooses the memory that a snapshot keeps. It knows no types: it takes what it is told to, and
// then what the words in that may point to, the nearest first.
#pragma once

#include "record/sink.h"
#include "unwind/address_space.h"

namespace sonde::unwind {

class MemoryPicker {
 public:
  static constexpr uint64_t kGranule = 64;
  static constexpr uint64_t kLargestBudget = uint64_t{512} << 10;

  struct Wanted {
    uint64_t address = 0;
    uint32_t size = 0;
    uint32_t depth = 0;  // How many pointers have led there.
  };
  struct Scratch {
    std::array<uint64_t, 2 * kLargestBudget / kGranule> taken = {};  // A hash set.
    std::array<Wanted, 8192> queue = {};
    std::array<uint8_t, 4096> bytes = {};
  };

  // What is from `secret_begin` to `secret_end` is never kept.
  MemoryPicker(AddressSpace& space, record::Sink& sink, Scratch& scratch, uint64_t secret_begin,
               uint64_t secret_end);

  void want(uint64_t address, uint64_t size, uint32_t depth = 0);
  void follow(uint64_t word, uint32_t depth = 1);

  // Records what is wanted, up to so many bytes, and forgets the rest. Returns how many it took.
  uint64_t take(uint64_t budget);

 private:
  bool claim(uint64_t granule);
  void record_run(uint64_t begin, uint64_t end, uint32_t depth);

  AddressSpace& space_;
  record::Sink& sink_;
  Scratch& scratch_;
  uint64_t secret_begin_;
  uint64_t secret_end_;
  size_t queued_ = 0;
  uint64_t taken_bytes_ = 0;
};

// Whether the user may have written the module's variables. Those of what is installed are not
// kept.
bool is_users(const Module& module);

}  // namespace sonde::unwind
