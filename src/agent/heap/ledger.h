// How many bytes each stack holds now, and held at the peak. No thread waits for another.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

namespace sonde::agent::heap {

// A sampled block, as it is counted.
struct Charge {
  int64_t bytes = 0;       // With those of the unsampled blocks that it stands for.
  uint32_t node = 0;       // Its stack in the call tree.
  uint32_t error_kib = 0;  // 0 if `bytes` is exact.
};

struct Account {
  std::atomic<int64_t> held;
  // What it held before its first change since peak number `peak_number`.
  std::atomic<int64_t> held_before;
  std::atomic<uint64_t> peak_number;
  // What is on disk.
  int64_t written;
  int64_t written_peak;
};

struct Totals {
  std::atomic<int64_t> held;
  std::atomic<int64_t> peak;
  std::atomic<uint64_t> peak_number;
  std::atomic<int64_t> variance;
  std::atomic<int64_t> peak_variance;
  std::atomic<uint64_t> lost;
};
inline constinit Totals totals;

// False if there is no room for it in the address space.
bool set_up_ledger(size_t nodes);

// In the child of a fork.
void clear_ledger();

void add_charge(const Charge& charge);
void remove_charge(const Charge& charge);

// One for each node of the call tree.
std::span<Account> accounts();

int64_t held_at_peak(const Account& account);

}  // namespace sonde::agent::heap
