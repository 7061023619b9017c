#include "agent/tracing/ring.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "agent/files.h"
#include "record/format.h"
#include "record/settings.h"

namespace sonde::tracing {
namespace {

using record::TraceHeader;

constexpr size_t kTextBytes = size_t{64} << 20;
constexpr size_t kLongestText = size_t{64} << 10;
constexpr size_t kTextSlots = size_t{1} << 19;

// Set once, when the library is loaded.
record::TraceSettings settings;
int32_t rank = -1;
FixedText<4096> folder;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
FixedText<4096 + 128> stem;
std::atomic<TraceHeader*> mapped;
std::atomic<uint64_t> allocated;  // Slots that have room on the disk.
std::atomic<bool> has_failed;
thread_local int32_t own_tid = 0;

std::array<char, kTextBytes>* texts = nullptr;
std::array<std::atomic<uint32_t>, kTextSlots> text_slots;
size_t text_count = 0;
size_t text_size = 1;
size_t text_saved = 0;

// The program sees errno as it left it.
struct Lock {
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() {
    pthread_mutex_unlock(&mutex);
    errno = error;
  }
  int error = errno;
};

// Files are open only briefly, since programs close descriptors that they do not know.
agent::File open_file(std::string_view suffix, int flags) {
  auto path = stem;
  return agent::File((path << suffix).c_str(), flags | O_CREAT);
}

// Writing past 'ulimit -f' would kill the job.
bool may_grow_to(uint64_t size) {
  rlimit limit = {RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return size <= limit.rlim_cur;
}

// A store to a page that has no room on the disk would be a SIGBUS.
bool allocate(const agent::File& file, uint64_t from, uint64_t to) {
  return may_grow_to(to) && posix_fallocate(static_cast<int>(file.fd()), from, to - from) == 0;
}

void save_texts() {
  if (mapped == nullptr || !may_grow_to(text_size)) return;
  const size_t size = text_size - text_saved;
  if (pwrite(static_cast<int>(open_file(record::kTextsSuffix, O_WRONLY).fd()),
             &(*texts)[text_saved], size, text_saved) == static_cast<ssize_t>(size)) {
    text_saved = text_size;
  }
}

void create_file() {
  utsname system = {};
  uname(&system);
  const uint32_t host = text_id(system.nodename);
  const uint32_t program = text_id(program_invocation_short_name);
  const Lock lock;
  if (mapped != nullptr || has_failed) return;
  std::ranges::replace(system.nodename, '/', '_');
  stem.clear();
  stem << folder.view() << "/" << system.nodename << "-" << getpid() << "-" << now(CLOCK_REALTIME);
  const agent::File file = open_file(record::kTraceSuffix, O_RDWR | O_EXCL);
  void* memory = !allocate(file, 0, sizeof(TraceHeader))
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(TraceHeader) + settings.limit, PROT_READ | PROT_WRITE,
                            MAP_SHARED, static_cast<int>(file.fd()), 0);
  has_failed = memory == MAP_FAILED;
  if (has_failed) return;
  mapped = new (memory) TraceHeader{.pid = getpid(),
                                    .rank = rank,
                                    .host = host,
                                    .program = program,
                                    .epoch_ns = now(CLOCK_REALTIME) - now(),
                                    .capacity = settings.limit / sizeof(Event)};
  save_texts();
}

// On a full disk, the ring stays as large as it is.
void grow(TraceHeader& file, uint64_t slot) {
  constexpr int kPopulateWrite = 23;  // Cheaper than a fault for each page.
  const Lock lock;
  while (allocated <= slot && allocated < file.capacity) {
    const uint64_t more =
        std::min(std::clamp<uint64_t>(allocated, 1024, 8192), file.capacity - allocated);
    const uint64_t from = sizeof file + allocated * sizeof(Event);
    if (!allocate(open_file(record::kTraceSuffix, O_RDWR), from, from + more * sizeof(Event))) {
      std::atomic_ref(file.capacity) = allocated;
      return;
    }
    madvise(reinterpret_cast<char*>(&file) + from, more * sizeof(Event), kPopulateWrite);
    allocated += more;
  }
}

Event* take_slot(TraceHeader& file, uint64_t& id) {
  constexpr int kMostPassedOver = 1024;
  for (int tries = 0; tries < kMostPassedOver; ++tries) {
    const uint64_t capacity = std::atomic_ref(file.capacity).load(std::memory_order_relaxed);
    if (capacity == 0) break;
    id = std::atomic_ref(file.next).fetch_add(1, std::memory_order_relaxed) + 1;
    const uint64_t slot = id <= capacity ? id - 1 : (id - 1) % capacity;
    if (slot >= allocated) grow(file, slot);
    if (slot >= allocated) continue;
    Event* event = reinterpret_cast<Event*>(&file + 1) + slot;
    const State state = std::atomic_ref(event->state).load(std::memory_order_acquire);
    if (state != State::open && state != State::unflushed) return event;
  }
  ++std::atomic_ref(file.lost);
  return nullptr;
}

// The child's events go to a file of its own. Those that it inherits open are its parent's.
void start_in_child() {
  const size_t size = sizeof(TraceHeader) + settings.limit;
  // If that fails, the ends of inherited events land in the parent's file, which is the lesser
  // harm.
  if (mapped != nullptr) {
    [[maybe_unused]] const void* blank =
        mmap(mapped, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
  }
  mapped = nullptr;
  allocated = 0;
  text_saved = 0;
  own_tid = 0;
  pthread_mutex_unlock(&mutex);
}

[[gnu::constructor]] void start() {
  const char* path = getenv(record::kFolderVariable);
  const char* value = getenv(record::kTraceVariable);
  if (path == nullptr || value == nullptr) return;
  std::string_view text = value;
  using record::take_number;
  const record::TraceSettings given{take_number(text), take_number(text) != 0, take_number(text),
                                    take_number(text)};
  rank = record::own_rank().number;
  void* memory = mmap(nullptr, kTextBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (!record::is_chosen(text, rank) || memory == MAP_FAILED) return;
  texts = static_cast<decltype(texts)>(memory);
  folder << path;
  settings = given;
  const int64_t epoch = now(CLOCK_REALTIME) - now();
  settings.start_ns -= epoch;
  settings.end_ns -= epoch;
  pthread_atfork([] { pthread_mutex_lock(&mutex); }, [] { pthread_mutex_unlock(&mutex); },
                 start_in_child);
}

// The slot that has the text, or else the empty one where it belongs.
std::atomic<uint32_t>& find_text(std::string_view text) {
  for (uint32_t slot = record::checksum(as_bytes(text));; ++slot) {
    std::atomic<uint32_t>& entry = text_slots[slot % kTextSlots];
    const uint32_t id = entry.load(std::memory_order_acquire);
    if (id == 0 || text == &(*texts)[id]) return entry;
  }
}

}  // namespace

bool is_traced() { return settings.limit > 0; }

TraceHeader* header() {
  if (mapped == nullptr && is_traced() && !has_failed) create_file();
  return mapped;
}

uint32_t text_id(std::string_view text) {
  if (!is_traced() || text.empty()) return 0;
  text = {text.data(), std::min(text.size(), kLongestText)};
  if (const uint32_t id = find_text(text); id != 0 && text == &(*texts)[id]) return id;
  const Lock lock;
  std::atomic<uint32_t>& entry = find_text(text);
  if (entry == 0 && text_size + text.size() < kTextBytes && text_count < kTextSlots * 3 / 4) {
    std::ranges::copy(text, &(*texts)[text_size]);
    entry = text_size;
    text_size += text.size() + 1;
    ++text_count;
    save_texts();
  }
  return entry;
}

Event* add(Event event) {
  if (event.start_ns == 0) event.start_ns = now();
  if (event.start_ns < settings.start_ns || event.start_ns >= settings.end_ns) return nullptr;
  TraceHeader* file = header();
  Event* slot = file != nullptr ? take_slot(*file, event.id) : nullptr;
  if (slot == nullptr) return nullptr;
  if (own_tid == 0) own_tid = static_cast<int32_t>(syscall(SYS_gettid));
  if (event.tid == 0) event.tid = own_tid;
  const Kind kind = event.kind;
  event.kind = slot->kind = Kind::none;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  *slot = event;
  std::atomic_ref(slot->kind).store(kind, std::memory_order_release);
  return slot;
}

void close(Event* event, State state) {
  if (event != nullptr) std::atomic_ref(event->state).store(state, std::memory_order_release);
}

void discard(Event* event) {
  if (event != nullptr) event->kind = Kind::none;
  close(event);
}

Event* begin_call(uint32_t name) {
  Event* call = add({.name = name, .kind = Kind::call});
  if (call != nullptr && settings.cpu_time) call->value = now(CLOCK_THREAD_CPUTIME_ID);
  return call;
}

void end_call(Event* call) {
  if (call != nullptr && settings.cpu_time)
    call->value = now(CLOCK_THREAD_CPUTIME_ID) - call->value;
  end_now(call);
}

void end_now(Event* event, State state) {
  if (event != nullptr) event->end_ns = now();
  close(event, state);
}

}  // namespace sonde::tracing
