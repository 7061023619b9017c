#include "agent/faults.h"

#include "base/maps_line.h"

namespace sonde::agent {
namespace {

enum Stage : uint64_t { kUnused, kReturned, kOpen, kBeingWritten };

struct Slot {
  std::atomic<uint64_t> tag;  // serial << 2 | Stage
  record::Fault fault;
};

std::array<Slot, 64> slots;
std::atomic<uint64_t> last_serial;

uint32_t access_of(const siginfo_t& info, const ucontext_t& context) {
  if (info.si_code <= 0 || (info.si_signo != SIGSEGV && info.si_signo != SIGBUS)) return 0;
#if defined(__x86_64__)
  constexpr int kPageFault = 14;
  if (context.uc_mcontext.gregs[REG_TRAPNO] != kPageFault) return 0;
  const auto error = context.uc_mcontext.gregs[REG_ERR];
  if ((error & 16) != 0) return kExecute;
  return (error & 2) != 0 ? kWrite : kRead;
#else
  // The syndrome register is in one of the records behind the general registers.
  constexpr uint32_t kSyndromeMagic = 0x45535201;
  for (Cursor records(context.uc_mcontext.__reserved); !records.at_end();) {
    const uint32_t magic = records.u32();
    Cursor body = records.take(records.u32() - uint64_t{8});
    if (magic != kSyndromeMagic) continue;
    const uint64_t syndrome = body.u64();
    if ((syndrome >> 26 & 0x3f) == 0x20) return kExecute;
    return (syndrome & 64) != 0 ? kWrite : kRead;
  }
  return 0;
#endif
}

// Calls visit(fault) with a consistent copy of each.
template <typename Visit>
void for_each_fault(const Visit& visit) {
  for (const Slot& slot : slots) {
    const uint64_t tag = slot.tag;
    record::Fault fault = slot.fault;
    std::atomic_thread_fence(std::memory_order_acquire);
    fault.returned = tag % 4 == kReturned;
    if (tag % 4 != kUnused && tag % 4 != kBeingWritten && slot.tag / 4 == tag / 4) visit(fault);
  }
}

template <typename Precedes>
std::optional<record::Fault> find_open_fault(const Precedes& precedes) {
  std::optional<record::Fault> best;
  for_each_fault([&](const record::Fault& fault) {
    if (fault.returned == 0 && fault.tid == own_tid() &&
        (!best || precedes(fault.serial, best->serial)))
      best = fault;
  });
  return best;
}

}  // namespace

uint64_t note_fault(const siginfo_t& info, const ucontext_t& context) {
  // Open slots are passed over, unless handlers that jump out have left all of them so.
  for (size_t tries = 0;; ++tries) {
    const uint64_t serial = ++last_serial;
    Slot& slot = slots[serial % slots.size()];
    uint64_t tag = slot.tag;
    if (tag % 4 >= kOpen && tries < slots.size()) continue;
    if (!slot.tag.compare_exchange_strong(tag, serial * 4 + kBeingWritten)) continue;
    const bool was_sent = info.si_code <= 0;
    slot.fault = {serial,
                  was_sent ? 0 : reinterpret_cast<uint64_t>(info.si_addr),
                  own_tid(),
                  info.si_signo,
                  info.si_code,
                  was_sent ? info.si_pid : 0,
                  0,
                  access_of(info, context),
                  registers_of(context)};
    slot.tag = serial * 4 + kOpen;
    return serial;
  }
}

void note_handler_returned(uint64_t serial) {
  uint64_t tag = serial * 4 + kOpen;
  slots[serial % slots.size()].tag.compare_exchange_strong(tag, serial * 4 + kReturned);
}

std::optional<record::Fault> open_fault() { return find_open_fault(std::greater()); }

std::optional<record::Fault> first_open_fault() { return find_open_fault(std::less()); }

void write_faults(Journal& journal) {
  for_each_fault([&](const record::Fault& fault) { journal.add(fault); });
}

}  // namespace sonde::agent
