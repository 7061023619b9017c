#include "agent/heap/tracker.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>

#include "agent/heap/blocks.h"
#include "agent/heap/heap_file.h"
#include "agent/heap/mappings.h"
#include "agent/heap/stacks.h"
#include "agent/journal.h"
#include "agent/sampling/call_tree.h"
#include "agent/sampling/module_table.h"
#include "agent/sampling/sanitized.h"
#include "agent/wrapping.h"
#include "record/settings.h"

namespace sonde::agent::heap {
namespace {

constexpr int64_t kShortestStretch = 256 << 10;

// Taking stacks runs up a debt, which a share of the passing time pays off.
constexpr int64_t kDebtPerDoubling = 16 * kMillisecond;  // Of the stretch.
constexpr int64_t kHighDebt = 100 * kMillisecond;
constexpr int64_t kHighestDebt = 200 * kMillisecond;
constexpr int64_t kUsualShare = 100;
constexpr int64_t kShareInHighDebt = 10;

// The first node of the call tree.
constexpr uint32_t kWithoutStack = 0;

enum class State : uint8_t { new_process, starting, on, off };
std::atomic<State> state;
int owner = 0;
std::atomic<int64_t>
    last_forced_at;  // The bytes held when a stack was last taken despite the debt.

struct Thread {
  uint64_t random;
  size_t rest;  // Of the stretch, from the picked byte on.
  int64_t debt_ns;
  int64_t paid_ns;
  bool is_busy;  // A signal handler that allocates finds this set.
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread own = {};

// Under 'ulimit -v', the tree gets a small part of the address space.
size_t affordable_nodes() {
  rlimit limit = {RLIM_INFINITY};
  sys(SYS_prlimit64, 0, RLIMIT_AS, nullptr, &limit);
  return std::clamp<size_t>(limit.rlim_cur / 64 / (sizeof(TreeNode) + sizeof(Account)), 1 << 14,
                            kMostNodes);
}

void begin_process() {
  owner = own_pid();
  last_forced_at = 0;
  add_node(0, nullptr, record::kNoStack, record::kRoot);
}

bool start() {
  std::string_view settings = find_variable(environ, record::kHeapVariable);
  const record::Placement placement =
      record::find_placement([](const char* name) { return find_variable(environ, name); });
  const size_t nodes = affordable_nodes();
  if (record::take_number(settings) == 0 || !record::is_chosen(settings, placement.rank) ||
      is_sanitized() || !set_up_heap_file(environ, placement) || !set_up_call_tree(nodes) ||
      !set_up_ledger(nodes) || !set_up_blocks())
    return false;
  begin_process();
  return true;
}

// At the first allocation, since other libraries' constructors run before this one's.
bool is_on() {
  State expected = State::new_process;
  if (state == expected && environ != nullptr &&
      state.compare_exchange_strong(expected, State::starting))
    state = start() ? State::on : State::off;
  return state == State::on;
}

// What the child has inherited is counted in its parent.
void start_in_child() {
  clear_blocks();
  clear_mappings();
  clear_ledger();
  clear_call_tree();
  reset_module_lock();
  release_workspaces();
  forget_heap_file();
  begin_process();
  own = {};
  countdown = {};
}

[[gnu::constructor]] void follow_forks() {
  if (is_on()) pthread_atfork(nullptr, nullptr, start_in_child);
}

[[gnu::destructor]] void finish() {
  if (state == State::on) save_at_exit();
}

// It grows with the heap, which bounds the number of samples held; and with the debt, as far as the
// peak stays accurate.
size_t choose_stretch() {
  const int64_t least = std::max(kShortestStretch, totals.held / 4096);
  const int64_t most = std::max({least, 16 * kShortestStretch, totals.peak / 64});
  return std::clamp(kShortestStretch << std::min(own.debt_ns, kHighestDebt) / kDebtPerDoubling,
                    least, most);
}

// Returns the distance from the last picked byte to the next.
size_t pick_next_byte() {
  countdown.stretch = choose_stretch();
  own.random += 0x9e3779b97f4a7c15;
  const size_t offset = extend_hash(extend_hash(0, own.random), 0) % countdown.stretch;
  return std::exchange(own.rest, countdown.stretch - offset) + offset;
}

Charge weigh(size_t size) {
  if (countdown.stretch == 0) {
    own.random = extend_hash(now_ns(CLOCK_MONOTONIC), own_tid());
    countdown.bytes = pick_next_byte();
  }
  if (size >= countdown.stretch) return {static_cast<int64_t>(size)};
  size_t bytes = 0;
  for (; countdown.bytes < size; countdown.bytes += pick_next_byte()) bytes += countdown.stretch;
  countdown.bytes -= size;
  return {static_cast<int64_t>(bytes), 0, static_cast<uint32_t>(bytes >> 10)};
}

// Large blocks alone never reach the end of a stretch. A new one may start at any time that does
// not depend on where the picked byte is.
void adapt_stretch() {
  const size_t wanted = choose_stretch();
  if (wanted < 2 * countdown.stretch && 2 * wanted > countdown.stretch) return;
  own.rest = 0;
  countdown.bytes = pick_next_byte();
}

void pay_debt() {
  const int64_t now = now_ns(CLOCK_MONOTONIC);
  const int64_t share = own.debt_ns > kHighDebt ? kShareInHighDebt : kUsualShare;
  own.debt_ns = std::max<int64_t>(own.debt_ns - (now - std::exchange(own.paid_ns, now)) / share, 0);
}

bool is_worth_any_cost(int64_t bytes) {
  const int64_t held = totals.held + bytes;
  if (held <= last_forced_at + last_forced_at / 16) return false;
  last_forced_at = held;
  return true;
}

uint32_t find_stack(int64_t bytes, uint32_t fallback) {
  pay_debt();
  // A child of clone or _Fork has not been through start_in_child(), and may hold dead locks.
  if ((own.debt_ns >= kHighestDebt && !is_worth_any_cost(bytes)) || own_pid() != owner)
    return fallback;
  const int64_t before = now_ns(CLOCK_THREAD_CPUTIME_ID);
  const uint32_t node = take_own_stack().value_or(fallback);
  own.debt_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - before;
  return node;
}

}  // namespace

std::optional<Charge> sample(size_t size, const std::optional<Charge>& earlier) {
  if (state == State::off) countdown = {SIZE_MAX, SIZE_MAX};
  if (own.is_busy || !is_on()) return std::nullopt;
  own.is_busy = true;
  Charge charge = weigh(size);
  if (charge.bytes != 0) {
    charge.node = find_stack(charge.bytes, earlier ? earlier->node : kWithoutStack);
    if (charge.error_kib == 0) adapt_stretch();
  }
  own.is_busy = false;
  return charge.bytes != 0 ? std::optional(charge) : std::nullopt;
}

void checkpoint() {
  if (std::exchange(own.is_busy, true)) return;
  save_if_due();
  own.is_busy = false;
}

// The agent calls this when the process learns its rank late.
SONDE_EXPORT void sonde_heap_set_placement(const record::Placement* placement) {
  if (state == State::on) set_placement(*placement);
}

}  // namespace sonde::agent::heap
