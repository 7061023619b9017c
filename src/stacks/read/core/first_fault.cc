#include "stacks/read/core/first_fault.h"

#include <csignal>

#include "unwind/unwinder.h"

namespace sonde::stacks {
namespace {

// The flags that are both raised and not masked.
int floating_point_code(uint32_t mxcsr) {
  constexpr std::pair<uint32_t, int> kCodes[] = {
      {1, FPE_FLTINV}, {4, FPE_FLTDIV}, {8, FPE_FLTOVF}, {18, FPE_FLTUND}};
  for (const auto& [flag, code] : kCodes) {
    if ((mxcsr & ~(mxcsr >> 7) & flag) != 0) return code;
  }
  return FPE_FLTRES;
}

// A handler without SA_SIGINFO gets no siginfo_t, but its context has the CPU's own account.
bool read_x86_fault(CoreSpace& space, uint64_t context, record::Fault& fault) {
  const auto [error, trap, mask, address, vectors] =
      space.peek<std::array<uint64_t, 5>>(context + 192);
  const bool is_bus = fault.signal == SIGBUS;
  switch (trap) {
    case 0: fault.signal = SIGFPE, fault.code = FPE_INTDIV; break;
    case 6: fault.signal = SIGILL, fault.code = ILL_ILLOPN; break;
    case 13: fault.signal = SIGSEGV, fault.code = SI_KERNEL; break;
    case 14:
      fault.signal = is_bus ? SIGBUS : SIGSEGV;
      fault.code = is_bus                           ? int{BUS_ADRERR}
                   : space.view(address, 1).empty() ? SEGV_MAPERR
                                                    : SEGV_ACCERR;
      fault.address = address;
      fault.access = (error & 16) != 0 ? kExecute : (error & 2) != 0 ? kWrite : kRead;
      break;
    case 19:
      fault.signal = SIGFPE, fault.code = floating_point_code(space.peek<uint32_t>(vectors + 24));
      break;
    default: return false;
  }
  return true;
}

bool read_arm_fault(CoreSpace& space, uint64_t context, record::Fault& fault) {
  fault.address = space.peek(context + 176);
  fault.code = fault.signal == SIGBUS                 ? int{BUS_ADRERR}
               : space.view(fault.address, 1).empty() ? SEGV_MAPERR
                                                      : SEGV_ACCERR;
  return fault.signal == SIGSEGV || fault.signal == SIGBUS;
}

// The handler has returned, and its signal has arrived where the fault was. 0 if no frame is left.
uint64_t dead_context(CoreSpace& space, const unwind::Machine& machine,
                      const record::Registers& registers) {
  constexpr uint64_t kLargestSignalFrame = 16384;
  const uint64_t sp_field = machine.is_x86() ? 160 : 432;
  const uint64_t sp = registers.values[machine.sp];
  for (uint64_t below = 512; below < kLargestSignalFrame; below += 8) {
    const uint64_t context = align_down(sp, 8) - below;
    if (space.peek(context + sp_field) == sp &&
        space.peek(context + sp_field + 8) == registers.values[machine.pc])
      return context;
  }
  return 0;
}

// Then the signal was sent, and the context tells of some earlier trap.
bool was_in_system_call(CoreSpace& space, const unwind::Machine& machine, uint64_t pc) {
  return machine.is_x86()
             ? space.peek<uint16_t>(pc - 2) == 0x050f || space.peek<uint16_t>(pc) == 0x050f
             : space.peek<uint32_t>(pc - 4) == 0xd4000001 || space.peek<uint32_t>(pc) == 0xd4000001;
}

}  // namespace

std::optional<record::Fault> find_first_fault(CoreSpace& space, const unwind::Machine& machine,
                                              const record::Fault& last) {
  if (last.code != SI_TKILL) return std::nullopt;
  record::Fault first{.tid = last.tid, .signal = last.signal, .registers = last.registers};
  uint64_t context = dead_context(space, machine, last.registers);
  unwind::Unwinder unwinder(space, machine, nullptr, last.registers);
  for (int depth = 0; depth < 64; ++depth) {
    const record::Frame frame = unwinder.frame();
    if (!unwinder.step()) break;
    if ((frame.flags & record::kSignalReturn) == 0) continue;
    context = frame.sp + (machine.is_x86() ? 0 : sizeof(siginfo_t));
    first.registers = unwinder.registers();
  }
  if (context == 0 || was_in_system_call(space, machine, first.registers.values[machine.pc]) ||
      !(machine.is_x86() ? read_x86_fault : read_arm_fault)(space, context, first))
    return std::nullopt;
  // For any other signal, the CPU's account is of some earlier trap.
  return first.signal == last.signal ? std::optional(first) : std::nullopt;
}

}  // namespace sonde::stacks
