#include "agent/launches/recorder.h"

#include "agent/comm/lock.h"
#include "agent/system.h"

namespace sonde::agent::launches {
namespace {

using format::Slot;
using format::State;

enum class Stage : uint8_t { unopened, open, failed };

pthread_mutex_t record_mutex = PTHREAD_MUTEX_INITIALIZER;
Stage stage = Stage::unopened;
constinit LaunchFile own_file;
std::atomic<uint64_t> latest_number;
bool was_reset = false;  // Since the fault.

// How far each stream is known to be finished, so that a wait looks only at what is new.
struct Drained {
  uint64_t key;
  uint64_t latest;
};
std::array<Drained, 64> drained;

// The parent's file stays the parent's.
void start_in_child() {
  pthread_mutex_init(&record_mutex, nullptr);
  if (stage == Stage::open) forget_sites();
  stage = Stage::unopened;
  latest_number = 0;
  drained = {};
}

// Most processes launch nothing, and get no file.
bool open_file() {
  if (stage != Stage::unopened) return stage == Stage::open;
  static bool follows_forks = false;
  const int error = errno;
  follows_forks = follows_forks || pthread_atfork(nullptr, nullptr, start_in_child) == 0;
  stage = follows_forks && set_up_sites() && own_file.open() ? Stage::open : Stage::failed;
  errno = error;
  return stage == Stage::open;
}

bool has_faulted() { return own_file.header().notice.time_ns != 0; }

// Null if the ring has come round, or is frozen.
Slot* find_slot(uint64_t launch) {
  const bool is_there =
      stage == Stage::open && launch != 0 && own_file.slot(launch).number == launch;
  return is_there && !has_faulted() ? &own_file.slot(launch) : nullptr;
}

bool is_on(const Slot& slot, const Stream& stream) {
  return slot.runtime == stream.runtime &&
         (stream.key == Stream::kAll ? slot.device == stream.device : slot.stream == stream.key);
}

uint64_t oldest_kept() {
  return std::max<uint64_t>(latest_number, format::kSlots) - format::kSlots + 1;
}

// A program that is at work after a reset, or long after a fault, has recovered from it.
bool has_recovered() {
  if (!was_reset && wall_time() - own_file.header().notice.time_ns < 30 * kSecond) return false;
  own_file.header().notice = {};
  own_file.header().overflows = {};
  for (uint64_t number = oldest_kept(); number <= latest_number; ++number)
    own_file.slot(number).state = State::done;
  return true;
}

// Its slot is needed again. Where all entries are taken, the last stands for several streams.
void keep_overflow(const Slot& slot) {
  auto& all = own_file.header().overflows;
  auto* own = std::ranges::find_if(all, [&](const format::Overflow& one) {
    return one.last != 0 && is_on(one.first, {slot.runtime, slot.stream});
  });
  if (own == all.end()) own = std::ranges::find(all, 0U, &format::Overflow::last);
  if (own == all.end()) (--own)->first.stream = Stream::kUnknown;
  if (own->last == 0) own->first = slot;
  own->last = slot.number;
}

void begin_notice(const Stream& stream, int32_t code) {
  was_reset = false;
  own_file.header().notice = {.code = code, .device = stream.device, .runtime = stream.runtime};
  std::atomic_ref(own_file.header().notice.time_ns).store(wall_time(), std::memory_order_release);
}

}  // namespace

uint64_t note_launch(const Stream& stream, const Label& label, State state) {
  const comm::Lock lock(record_mutex);
  if (!open_file() || has_faulted()) return 0;
  const int64_t now = wall_time();
  const uint32_t site = take_site(own_file, label, now);
  const uint64_t number = latest_number.load(std::memory_order_relaxed) + 1;
  Slot& slot = own_file.slot(number);
  if (slot.state != State::empty && slot.state != State::done) keep_overflow(slot);
  slot = {number, now, stream.key, site, {}, stream.device, stream.runtime};
  std::atomic_ref(slot.state).store(state, std::memory_order_release);
  own_file.header().launches = number;
  latest_number.store(number, std::memory_order_release);
  return number;
}

void note_finished(uint64_t launch) {
  const comm::Lock lock(record_mutex);
  if (Slot* slot = find_slot(launch)) {
    slot->state = State::done;
  } else if (stage == Stage::open && !has_faulted()) {
    for (format::Overflow& overflow : own_file.header().overflows) {
      const bool is_in_order = overflow.first.state != State::queued;
      if (is_in_order && overflow.first.number == launch) overflow.first.state = State::done;
      if (is_in_order && overflow.last == launch) overflow = {};
    }
  }
}

void note_unwatched(uint64_t launch) {
  const comm::Lock lock(record_mutex);
  if (Slot* slot = find_slot(launch); slot != nullptr && slot->state == State::watched)
    slot->state = State::queued;
}

// The task can fail before its launch returns, so a frozen ring takes this too.
void note_task(uint64_t launch, format::Task task) {
  const comm::Lock lock(record_mutex);
  if (stage == Stage::open && launch != 0 && own_file.slot(launch).number == launch)
    own_file.slot(launch).task = task;
}

uint64_t latest_launch() { return latest_number.load(std::memory_order_acquire); }

void note_drained(const Stream& stream, uint64_t latest) {
  if (latest == 0) return;
  const comm::Lock lock(record_mutex);
  if (stage != Stage::open || (has_faulted() && !has_recovered())) return;
  const uint64_t key = extend_hash(stream.key + (uint64_t{1} << 32), stream.device) +
                       static_cast<uint64_t>(stream.runtime);
  Drained& known = drained[key % drained.size()];
  if (known.key != key) known = {key, 0};
  for (uint64_t number = std::max(known.latest + 1, oldest_kept()); number <= latest; ++number) {
    if (Slot& slot = own_file.slot(number); is_on(slot, stream)) slot.state = State::done;
  }
  known.latest = std::max(known.latest, latest);
  for (format::Overflow& overflow : own_file.header().overflows) {
    if (overflow.last <= latest && is_on(overflow.first, stream)) overflow = {};
  }
}

void note_reset() {
  const comm::Lock lock(record_mutex);
  was_reset = true;
}

bool has_unfinished(const Stream& stream) {
  const comm::Lock lock(record_mutex);
  for (uint64_t number = oldest_kept(); number <= latest_number; ++number) {
    if (is_on(own_file.slot(number), stream) && own_file.slot(number).state != State::done)
      return true;
  }
  return false;
}

void note_result(const Stream& stream, const char* call, int32_t code) {
  if (code == 0 || format::find_fault(stream.runtime, code) == nullptr) return;
  const comm::Lock lock(record_mutex);
  if (!open_file()) return;
  if (!has_faulted()) begin_notice(stream, code);
  format::Notice& notice = own_file.header().notice;
  if (notice.site == format::kNoSite)
    notice.site = take_site(own_file, {call, format::kCall}, wall_time());
}

void note_exception(const Stream& stream, int32_t code, format::Task task,
                    std::string_view kernel) {
  if (format::find_fault(stream.runtime, code) == nullptr) return;
  const comm::Lock lock(record_mutex);
  if (!open_file()) return;
  if (!has_faulted()) begin_notice(stream, code);
  format::Notice& notice = own_file.header().notice;
  if (notice.task != format::Task()) return;
  notice.task = task;
  notice.device = stream.device;
  if (!kernel.empty()) notice.kernel = site_without_stack(own_file, {kernel});
}

}  // namespace sonde::agent::launches
