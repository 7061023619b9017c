// Walks one thread's stack by its .eh_frame rules, and by what can be told without them.
#pragma once

#include <optional>

#include "unwind/address_space.h"
#include "unwind/rules.h"

namespace sonde::unwind {

class Unwinder {
 public:
  // The registers need hold only the pc and the stack pointer, though more may be asked for.
  // `cache` may be null.
  Unwinder(AddressSpace& space, const Machine& machine, RuleCache* cache,
           const Registers& registers);

  const Frame& frame() const { return frame_; }
  const Registers& registers() const { return registers_; }

  // Moves to the caller. False if there is none to be found; end() then says why.
  bool step();
  End end() const { return end_; }

 private:
  void enter(uint32_t flags);
  bool find_row();
  bool make_signal_row();
  bool step_without_tables();
  bool looks_like_leaf();
  bool guess_frame_pointer();
  Row entry_row(int32_t pushed) const;
  Row frame_pointer_row() const;
  std::optional<uint64_t> find_cfa(const Row& row);
  bool restore(const Row& row, const Rule& rule, uint64_t cfa, Registers& caller);
  bool apply(const Row& row, uint32_t flags);
  bool stop(End why);
  bool is_in_cycle();

  AddressSpace& space_;
  const Machine& machine_;
  RuleCache* cache_;
  Registers registers_;
  Frame frame_;
  Row row_;
  bool has_row_ = false;
  bool sp_is_vague_ = false;  // An AArch64 frame record does not tell the size of its frame.
  End end_ = End::unknown;
  uint64_t depth_ = 0;
  Frame landmark_;
};

// Keeps the innermost and the outermost frames of a stack that is deeper than `frames`.
struct Walk {
  size_t count = 0;
  End end = End::unknown;
};
Walk walk_stack(Unwinder& unwinder, std::span<Frame> frames);

// Enough for any stack but runaway recursion, of which both ends are then kept.
constexpr size_t kMostFrames = 2048;

}  // namespace sonde::unwind
