// Has PyTorch dump its flight recorder, at a hang or at the end. That takes locks and memory, so a
// thread of the recorder's own does it. The thread sleeps until then, and nobody waits long for it.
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

enum class Occasion : uint8_t { asked, failure, success, over };

std::atomic<int> owner;  // A forked child has no such thread.
std::atomic<int> dumper_tid;
std::atomic<uint32_t> dumps;
std::atomic<Occasion> occasion;
void* runtime = nullptr;  // A library that uses the C++ runtime.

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

void dump(const Recorder& recorder, Dump function, bool is_freeable, Occasion why) {
  if (function == nullptr || why == Occasion::over ||
      (recorder.uses_device && why != Occasion::asked))
    return;
  try {
    const Text text = function(why != Occasion::success, false);
    save(&recorder - kRecorders, text.data, why != Occasion::asked);
    const auto release = reinterpret_cast<void (*)(void*)>(find_symbol(RTLD_DEFAULT, "_ZdlPv"));
    if (is_freeable && std::strlen(text.data) >= sizeof text)
      release != nullptr ? release(text.data) : std::free(text.data);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failed device makes it throw, and only the
                   // dump is lost.
  }
}

void announce() {
  std::array<char, 16> name = {};
  std::snprintf(name.data(), name.size(), "%s%u", record::kDumperName.data(), dumps % 1000);
  prctl(PR_SET_NAME, name.data());
  wake_all(dumps);
}

void* serve(void* /*unused*/) {
  set_signal_mask(~uint64_t{0} & ~signal_bit(SIGRTMIN - 1) & ~signal_bit(SIGRTMIN - 2));
  std::array<Dump, std::size(kRecorders)> functions = {};
  bool is_freeable = true;
  for (size_t i = 0; i < functions.size(); ++i) {
    void* found = find_in_pytorch(kRecorders[i].symbol);
    void* old = found == nullptr ? find_in_pytorch(kRecorders[i].old_symbol) : nullptr;
    is_freeable &= old == nullptr;
    functions[i] = reinterpret_cast<Dump>(found != nullptr ? found : old);
  }
  if (runtime == nullptr) return nullptr;
  dumper_tid = own_tid();
  for (const uint64_t request = signal_bit(record::kDumpSignal);; ++dumps) {
    announce();
    while (sys(SYS_rt_sigtimedwait, &request, nullptr, nullptr, sizeof request) < 0) {
    }
    for (size_t i = 0; i < functions.size(); ++i)
      dump(kRecorders[i], functions[i], is_freeable, occasion);
  }
}

void dump_before_end(bool is_failing) {
  if (owner != own_pid() || dumper_tid == 0 || occasion == Occasion::over ||
      own_tid() == dumper_tid)
    return;
  occasion = is_failing ? Occasion::failure : Occasion::success;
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
      [](int status, void* /*unused*/) {
        dump_before_end(status != 0);
        occasion = Occasion::over;
      },
      nullptr);
}

template <typename Result, typename... Arguments>
Result call_runtime(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(runtime, name))(arguments...);
}

Next<int(pthread_t, const char*)> next_setname("pthread_setname_np");

}  // namespace

SONDE_EXPORT void sonde_dump_collectives(bool is_failing) { dump_before_end(is_failing); }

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
