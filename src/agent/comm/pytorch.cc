// Has PyTorch dump its flight recorder, at a hang or at the end. That takes locks and memory, so a
// thread of the recorder's own does it. Until then it only reads the count of collectives, and
// nobody waits long for it.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/comm/arena.h"
#include "agent/comm/modules.h"
#include "agent/comm/next_call.h"
#include "agent/comm/queues.h"
#include "agent/files.h"
#include "agent/wrapping.h"
#include "record/format.h"
#include "record/layout.h"

namespace sonde::agent::comm::pytorch {
namespace {

// A std::string, which starts with the address of its text in both of GCC's interfaces.
struct Text {
  char* data = nullptr;
  std::array<char, 24> rest = {};

  Text() = default;
  Text(const Text& other) : data(other.data) {}  // So that it is returned through memory.
};
using Dump = Text (*)(bool has_entries, bool only_open);

struct Recorder {
  const char* symbol;
  const char* old_symbol;
  // It asks the device about its events, which may be gone once the process is ending.
  bool uses_device;
};

constexpr Recorder kRecorders[] = {
    {"_ZN4c10d18dump_fr_trace_jsonB5cxx11Ebb", "_ZN4c10d18dump_fr_trace_jsonEbb", false},
    {"_ZN4c10d20dump_nccl_trace_jsonB5cxx11Ebb", "_ZN4c10d20dump_nccl_trace_jsonEbb", true}};

using Functions = std::array<Dump, std::size(kRecorders)>;

enum class Occasion : uint8_t { asked, ending, over };

std::atomic<int> owner;  // A forked child has no such thread.
std::atomic<int> dumper_tid;
std::atomic<uint32_t> dumps;
std::atomic<Occasion> occasion;
void* runtime = nullptr;  // A library that uses the C++ runtime.

bool has_old_strings = false;

template <typename Result, typename... Arguments>
Result call_runtime(const char* name, Arguments... arguments) {
  void* global = find_symbol(RTLD_DEFAULT, name);
  return reinterpret_cast<Result (*)(Arguments...)>(
      global != nullptr ? global : dlsym(runtime, name))(arguments...);
}

void* find_in_pytorch(const char* symbol) {
  for (size_t number = 0; const Module module = nth_module(number); ++number) {
    void* library = std::strstr(module.name, "libtorch_") != nullptr
                        ? dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD)
                        : nullptr;
    if (void* found = library != nullptr ? find_symbol(library, symbol) : nullptr) {
      runtime = library;
      return found;
    }
  }
  return nullptr;
}

// PyTorch's object, with one more key in front. SIGXFSZ is blocked in this thread.
void save(size_t number, const char* json, bool is_last) {
  Path path = {};
  Path unfinished = {};
  if (json[0] != '{' || !own_file_path(path, static_cast<int64_t>(number), record::kFlightSuffix) ||
      !own_file_path(unfinished, static_cast<int64_t>(number), record::kUnfinishedSuffix))
    return;
  std::array<char, 128> head = {};
  std::snprintf(head.data(), head.size(), R"({"sonde":{"time_ns":%ld,"is_last":%d},)",
                now_ns(CLOCK_REALTIME), is_last ? 1 : 0);
  const File file(unfinished.data(), O_WRONLY | O_CREAT | O_TRUNC);
  if (!file.write(as_bytes(head.data())) || !file.write(as_bytes(json + 1)) ||
      std::rename(unfinished.data(), path.data()) != 0)
    unlink(unfinished.data());
}

// Calls use(json), unless a failed device makes PyTorch throw.
template <typename Use>
void with_dump(Dump function, bool has_entries, const Use& use) {
  try {
    const Text text = function(has_entries, false);
    use(text.data);
    if (!has_old_strings && std::strlen(text.data) >= sizeof text)
      call_runtime<void>("_ZdlPv", text.data);
  } catch (...) {  // NOLINT(bugprone-empty-catch): only the dump is lost.
  }
}

void dump(const Functions& functions, Occasion why) {
  for (size_t i = 0; i < functions.size() && why != Occasion::over; ++i) {
    if (functions[i] != nullptr && (!kRecorders[i].uses_device || why == Occasion::asked))
      with_dump(functions[i], true,
                [&](const char* json) { save(i, json, why != Occasion::asked); });
  }
}

// Of all groups that do not use a device; the NCCL plugin counts the others.
void count_collectives(Dump function) {
  static uint32_t known = 0;
  constexpr std::string_view kKey = R"("last_enqueued_collective":")";
  if (function == nullptr || occasion != Occasion::asked) return;
  with_dump(function, false, [&](const char* json) {
    uint32_t count = 0;
    for (const char* at = std::strstr(json, kKey.data()); at != nullptr;
         at = std::strstr(at + 1, kKey.data()))
      count += std::max(std::strtol(at + kKey.size(), nullptr, 10), 0L);
    if (count > known) note_steps(format::Pace::collectives, count - known);
    known = count;
  });
}

void announce() {
  std::array<char, 16> name = {};
  std::snprintf(name.data(), name.size(), "%s%u", record::kDumperName.data(), dumps % 1000);
  prctl(PR_SET_NAME, name.data());
  wake_all(dumps);
}

void* serve(void* /*unused*/) {
  set_signal_mask(~uint64_t{0} & ~signal_bit(SIGRTMIN - 1) & ~signal_bit(SIGRTMIN - 2));
  Functions functions = {};
  for (size_t i = 0; i < functions.size(); ++i) {
    void* found = find_in_pytorch(kRecorders[i].symbol);
    void* old = found == nullptr ? find_in_pytorch(kRecorders[i].old_symbol) : nullptr;
    has_old_strings |= old != nullptr;
    functions[i] = reinterpret_cast<Dump>(found != nullptr ? found : old);
  }
  if (runtime == nullptr) return nullptr;
  dumper_tid = own_tid();
  for (const uint64_t request = signal_bit(record::kDumpSignal);; ++dumps) {
    announce();
    const timespec period = {0, 500 * kMillisecond};
    while (sys(SYS_rt_sigtimedwait, &request, nullptr, &period, sizeof request) < 0)
      count_collectives(functions[0]);
    dump(functions, occasion);
  }
}

void dump_before_end() {
  if (owner != own_pid() || dumper_tid == 0 || occasion == Occasion::over ||
      own_tid() == dumper_tid)
    return;
  occasion = Occasion::ending;
  const uint32_t before = dumps;
  const int64_t deadline = now_ns(CLOCK_MONOTONIC) + kSecond;
  sys(SYS_tgkill, own_pid(), dumper_tid.load(), record::kDumpSignal);
  while (dumps == before && now_ns(CLOCK_MONOTONIC) < deadline)
    wait_while(dumps, before, 50 * kMillisecond);
  occasion = Occasion::asked;  // A job may handle SIGTERM, and go on.
}

// This handler runs before PyTorch's destructors, as it is registered after them.
void start() {
  if (std::getenv(record::kFolderVariable) == nullptr || owner.exchange(own_pid()) == own_pid())
    return;
  dumper_tid = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread = 0;
  pthread_create(&thread, &attributes, serve, nullptr);
  pthread_attr_destroy(&attributes);
  on_exit(
      [](int /*status*/, void* /*unused*/) {
        dump_before_end();
        occasion = Occasion::over;
      },
      nullptr);
}

Next<int(pthread_t, const char*)> next_setname("pthread_setname_np");

}  // namespace

SONDE_EXPORT void sonde_dump_collectives() { dump_before_end(); }

// A process group's threads name themselves, which is the first sign of one.
SONDE_EXPORT int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  if (std::string_view(name).starts_with("pt_gloo") ||
      std::string_view(name).starts_with("pt_nccl"))
    start();
  return next_setname.get()(thread, name);
}

// What `catch` needs of the C++ runtime, which only PyTorch brings.
extern "C" {
int personality(int version, int actions, uint64_t kind, void* exception,
                void* frame) asm("__gxx_personality_v0");
void* begin_catch(void* exception) asm("__cxa_begin_catch");
void end_catch() asm("__cxa_end_catch");

int personality(int version, int actions, uint64_t kind, void* exception, void* frame) {
  return call_runtime<int>("__gxx_personality_v0", version, actions, kind, exception, frame);
}
void* begin_catch(void* exception) { return call_runtime<void*>("__cxa_begin_catch", exception); }
void end_catch() { call_runtime<void>("__cxa_end_catch"); }
}

}  // namespace sonde::agent::comm::pytorch
