#include "agent/heap/stacks.h"

#include <utility>

#include "agent/sampling/stack_taker.h"

namespace sonde::agent::heap {
namespace {

// The thread's own stack may be nearly full, or be a coroutine's tiny one.
struct Workspace {
  int tid;  // Of its last user.
  StackTaker taker;
  alignas(16) std::array<uint8_t, size_t{256} << 10> stack;
};

struct Slot {
  std::atomic<bool> is_busy;
  Workspace* workspace = nullptr;
};

constinit std::array<Slot, 256> slots;
[[gnu::tls_model("initial-exec")]] thread_local size_t last_slot = 0;

// A fault must reach the agent. A blocked SIGCHLD that has no handler would not be dropped, but
// would interrupt a call in another thread.
constexpr uint64_t kHeldBack = ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGCHLD));

Slot* reserve_slot() {
  if (!slots[last_slot].is_busy.exchange(true)) return &slots[last_slot];
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!slots[i].is_busy.exchange(true)) return &slots[last_slot = i];
  }
  return nullptr;
}

template <typename Work>
bool with_workspace(const Work& work) {
  uint64_t mask = 0;
  sys(SYS_rt_sigprocmask, SIG_BLOCK, &kHeldBack, &mask, sizeof mask);
  Slot* const slot = reserve_slot();
  if (slot != nullptr && slot->workspace == nullptr)
    slot->workspace = static_cast<Workspace*>(map_memory(sizeof(Workspace)));
  Workspace* const workspace = slot != nullptr ? slot->workspace : nullptr;
  auto call = [&] { work(*workspace); };
  if (workspace != nullptr) call_on_stack(call, workspace->stack.end());
  if (slot != nullptr) slot->is_busy = false;
  set_signal_mask(mask);
  return workspace != nullptr;
}

}  // namespace

std::optional<uint32_t> take_own_stack() {
  const unwind::Registers registers = current_registers();
  const TreeNode* node = nullptr;
  with_workspace([&](Workspace& workspace) {
    const int tid = own_tid();
    if (std::exchange(workspace.tid, tid) != tid) workspace.taker.reset();
    // A library allocates as soon as it is loaded, and may hold that for good.
    workspace.taker.set_urgency(Urgency::must_succeed);
    node = workspace.taker.take(registers, tid, record::kSampled);
  });
  return node != nullptr ? std::optional(number_of(*node)) : std::nullopt;
}

bool call_in_workspace(void (*work)()) {
  return with_workspace([work](Workspace& /*unused*/) { work(); });
}

void release_workspaces() {
  for (Slot& slot : slots) {
    if (slot.is_busy) slot.is_busy = false;
  }
}

}  // namespace sonde::agent::heap
