#include "agent/heap/ledger.h"

#include <sys/mman.h>

#include "agent/system.h"

namespace sonde::agent::heap {
namespace {

std::span<Account> all_accounts;

// A new peak copies nothing: each account saves its own value when it next changes. Where threads
// race, the peak is off by the blocks that they are just allocating or freeing.
void change(const Charge& charge, int64_t sign) {
  Account& account = all_accounts[charge.node];
  const int64_t bytes = sign * charge.bytes;
  const uint64_t peak_number = totals.peak_number;
  const int64_t before = account.held.fetch_add(bytes);
  if (account.peak_number.exchange(peak_number) != peak_number) account.held_before = before;
  const int64_t variance = totals.variance += sign * charge.error_kib * charge.error_kib;
  const int64_t held = totals.held += bytes;
  for (int64_t peak = totals.peak; held > peak;) {
    if (!totals.peak.compare_exchange_weak(peak, held)) continue;
    totals.peak_variance = variance;
    ++totals.peak_number;
    return;
  }
}

}  // namespace

bool set_up_ledger(size_t nodes) {
  auto* first = static_cast<Account*>(map_memory(nodes * sizeof(Account)));
  if (first != nullptr) all_accounts = {first, nodes};
  return first != nullptr;
}

void clear_ledger() {
  sys(SYS_madvise, all_accounts.data(), all_accounts.size_bytes(), MADV_DONTNEED);
  totals.held = totals.peak = totals.variance = totals.peak_variance = 0;
  totals.peak_number = totals.lost = 0;
}

void add_charge(const Charge& charge) { change(charge, 1); }
void remove_charge(const Charge& charge) { change(charge, -1); }

std::span<Account> accounts() { return all_accounts; }

int64_t held_at_peak(const Account& account) {
  return account.peak_number == totals.peak_number ? account.held_before : account.held;
}

}  // namespace sonde::agent::heap
