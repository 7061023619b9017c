// Unwinds the running process in a few nanoseconds a frame, from any number of threads at once.
#pragma once

#include "agent/own_space.h"
#include "agent/sampling/module_table.h"
#include "unwind/unwinder.h"

namespace sonde::agent {

// The part of a thread's stack that is known to be readable. Keep one for each thread.
struct StackRange {
  uint64_t low = 0;
  uint64_t high = 0;
};

using LastingPages = ReadablePages<unwind::AddressSpace::kOwnPages>;

class RunningSpace final : public unwind::AddressSpace {
 public:
  RunningSpace(const StackRange& stack, Urgency urgency) : stack_(stack), urgency_(urgency) {}

  Bytes view(uint64_t address, uint64_t size) override;
  const unwind::Module* module_at(uint64_t address) override;
  bool is_executable(uint64_t address) override { return module_at(address) != nullptr; }

  // From here on, a page is probed only once for as long as `pages` lives. That is safe only for
  // what the calling thread's own frames keep alive.
  void trust(LastingPages* pages) {
    lasting_ = pages;
    own_pages_ = pages != nullptr ? pages->pages() : nullptr;
  }

 private:
  const StackRange& stack_;
  Urgency urgency_;
  const KnownModule* module_ = nullptr;  // The last one found.
  ReadablePages<16> pages_;
  LastingPages* lasting_ = nullptr;
};

// Where a walk puts its frames. Each address is one past a byte of the frame's instruction.
struct Trail {
  uint64_t* addresses = nullptr;
  uint64_t* stack_pointers = nullptr;  // May be null.
  size_t capacity = 0;
};

// For frames that the common rules cover, which is nearly all. `address` is as in a Trail, and
// `link` is AArch64's link register or 0. The result's end is `unknown` if it met another kind.
unwind::Walk quick_walk(uint64_t address, uint64_t sp, uint64_t fp, uint64_t link,
                        StackRange& stack, Urgency urgency, const Trail& trail);

// For any frames, at a hundred times the cost.
unwind::Walk full_walk(const unwind::Registers& registers, const StackRange& stack, Urgency urgency,
                       const Trail& trail);

}  // namespace sonde::agent
