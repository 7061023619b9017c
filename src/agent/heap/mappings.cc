#include "agent/heap/mappings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "agent/system.h"

namespace sonde::agent::heap {
namespace {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  Charge charge;

  // With its share of the charge.
  Mapping part(uint64_t from, uint64_t to) const {
    const double share = static_cast<double>(to - from) / static_cast<double>(end - start);
    return {from,
            to,
            {static_cast<int64_t>(share * static_cast<double>(charge.bytes)), charge.node,
             static_cast<uint32_t>(share * charge.error_kib)}};
  }
};

// Ascending. The kernel hands out addresses downwards, so the list grows towards the array's start.
constinit std::array<Mapping, size_t{1} << 16> table;
std::atomic<size_t> count;
std::atomic<const void*> holder;
[[gnu::tls_model("initial-exec")]] thread_local char own_token = 0;

std::span<Mapping> mappings() { return std::span(table).last(count); }

// The holder may have been stopped, as by a garbage collector. So the wait is bounded, and is not
// repeated until the lock has been free. A signal handler does not wait for its own thread.
class Lock {
 public:
  Lock() {
    static constinit std::atomic<bool> is_stuck;
    constexpr int kMostWaits = 1000;
    constexpr timespec kPause = {0, 20'000};
    const void* other = nullptr;
    for (int waits = 0; !holder.compare_exchange_strong(other, &own_token); ++waits) {
      if (std::exchange(other, nullptr) == &own_token || is_stuck || waits == kMostWaits) {
        if (waits == kMostWaits) is_stuck = true;
        ++totals.lost;
        return;
      }
      sys(SYS_nanosleep, &kPause, nullptr);
    }
    is_stuck = false;
    is_held_ = true;
  }
  Lock(const Lock&) = delete;
  ~Lock() {
    if (is_held_) holder = nullptr;
  }

  bool is_held() const { return is_held_; }

 private:
  bool is_held_ = false;
};

Mapping* first_ending_after(uint64_t address) {
  return std::to_address(std::ranges::upper_bound(mappings(), address, {}, &Mapping::end));
}

void insert(const Mapping& mapping) {
  if (count == table.size()) {
    ++totals.lost;
    return;
  }
  Mapping* const first = mappings().data();
  *std::copy(first, first_ending_after(mapping.start), first - 1) = mapping;
  ++count;
  add_charge(mapping.charge);
}

void erase(Mapping* mapping) {
  remove_charge(mapping->charge);
  std::copy_backward(mappings().data(), mapping, mapping + 1);
  --count;
}

std::optional<Charge> cut_out(uint64_t start, uint64_t end) {
  std::optional<Charge> removed;
  for (Mapping* next = first_ending_after(start); next != table.end() && next->start < end;
       next = first_ending_after(start)) {
    const Mapping old = *next;
    erase(next);
    if (old.start < start) insert(old.part(old.start, start));
    if (old.end > end) insert(old.part(end, old.end));
    removed = old.part(std::max(old.start, start), std::min(old.end, end)).charge;
  }
  return removed;
}

Mapping whole_pages(const void* start, size_t size, const Charge& charge) {
  const auto address = reinterpret_cast<uint64_t>(start);
  const uint64_t page = getauxval(AT_PAGESZ);
  return {address, (address + size + page - 1) / page * page, charge};
}

}  // namespace

void clear_mappings() {
  count = 0;
  holder = nullptr;
}

void add_mapping(const void* start, size_t size, const Charge& charge) {
  const Mapping mapping = whole_pages(start, size, charge);
  if (const Lock lock; lock.is_held()) {
    // An earlier one may have been unmapped by a direct system call.
    cut_out(mapping.start, mapping.end);
    insert(mapping);
  }
}

std::optional<Charge> remove_mappings(const void* start, size_t size) {
  const Mapping range = whole_pages(start, size, {});
  // The kernel refuses a range that is empty or starts inside a page.
  if (count == 0 || range.end <= range.start || range.start % getauxval(AT_PAGESZ) != 0)
    return std::nullopt;
  const Lock lock;
  return lock.is_held() ? cut_out(range.start, range.end) : std::nullopt;
}

}  // namespace sonde::agent::heap
