// The profiler plugin for NCCL and RCCL. It asks only for events of the host, which change nothing
// on the device. NCCL loads one plugin, so this one loads the user's and passes its events on.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "agent/comm/lock.h"
#include "agent/comm/modules.h"
#include "agent/comm/nccl_interface.h"
#include "agent/comm/next_call.h"
#include "agent/comm/queues.h"
#include "agent/comm/word_map.h"
#include "record/format.h"

namespace sonde::agent::comm::nccl {
namespace {

constexpr int kLastForeseenVersion = 12;

// One for each communicator.
struct Context {
  bool is_used = false;
  bool is_known = false;
  void* users = nullptr;
  format::Queue* queue = nullptr;
  struct Counter {
    uint64_t function = 0;
    uint64_t next = 0;
  };
  std::array<Counter, 16> counters = {};
};

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::array<Context, 4096> contexts;
size_t next_context = 0;

std::array<Plugin*, kLastForeseenVersion + 1> users_plugins = {};
int version = 0;
const Plugin* users_plugin = nullptr;
int users_mask = 0;  // The user's plugin may change it at any time.
int* mask = nullptr;

// NCCL before 2.28 reports no task of a group that has no handle.
char own_group;

// With PXN, a proxy's event comes with the context of another process.
Context* context_at(void* address) {
  const Word offset = reinterpret_cast<Word>(address) - reinterpret_cast<Word>(contexts.data());
  return offset < sizeof contexts && offset % sizeof(Context) == 0 ? static_cast<Context*>(address)
                                                                   : nullptr;
}

Context* new_context() {
  const Lock lock(mutex);
  for (size_t tries = 0; tries < contexts.size(); ++tries) {
    Context& context = contexts[next_context++ % contexts.size()];
    if (!context.is_used) return &(context = {true});
  }
  return nullptr;
}

void merge_masks() {
  const int merged =
      std::atomic_ref(users_mask).load(std::memory_order_relaxed) | collective | transfer;
  std::atomic_ref(*mask).store(merged, std::memory_order_relaxed);
}

// From version 4, the last arguments are the counts of nodes and ranks, the rank and a logger.
int init(void** result, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  Word& mask_argument = version < 5 ? a : b;
  mask = reinterpret_cast<int*>(std::exchange(mask_argument, reinterpret_cast<Word>(&users_mask)));
  void* users = nullptr;
  if (const int error =
          users_plugin != nullptr ? users_plugin->init(&users, a, b, c, d, e, f, g) : 0)
    return error;
  merge_masks();
  Context* context = new_context();
  *result = context != nullptr ? context : users;
  if (context == nullptr) return 0;
  context->users = users;
  context->is_known = version >= 4;
  if (context->is_known)
    context->queue =
        open_queue("nccl", version == 4 ? c : a, static_cast<int32_t>(f), static_cast<int32_t>(e));
  return 0;
}

// NCCL numbers each function's calls, but not those of a graph, which only some ranks report.
bool is_in_sequence(Context& context, const Event& event) {
  uint64_t function = 1;
  for (const char letter : event.function()) function = mixed(function, letter);
  for (Context::Counter& counter : context.counters) {
    if (counter.function != 0 && counter.function != function) continue;
    const bool is_next = counter.function == 0 || counter.next == event.sequence();
    counter = {function, event.sequence() + 1};
    return is_next;
  }
  return false;
}

void note(Context& context, const Event& event) {
  if (!std::exchange(context.is_known, true))
    context.queue = open_queue("nccl", event.communicator(), event.rank(), 0);
  if (context.queue == nullptr) return;
  if (event.type() == transfer) return note_transfer(context.queue, event.peer(), event.is_send());
  if (!is_in_sequence(context, event)) context.queue->is_inexact = 1;
  std::string_view datatype = event.datatype();
  if (datatype.starts_with("nccl")) datatype.remove_prefix(4);
  note_collective(context.queue, event.function(), datatype, event.count());
}

int start_event(void* address, void** handle, const void* description) {
  const Event event(version, description);
  Context* context = context_at(address);
  if (event.type() == collective || event.type() == transfer) {
    if (context != nullptr) note(*context, event);
    merge_masks();
  }
  *handle = nullptr;
  const bool is_wanted = users_plugin != nullptr && is_reported(event.type(), users_mask) &&
                         event.parent() != &own_group;
  const int result = is_wanted
                         ? users_plugin->start_event(context != nullptr ? context->users : address,
                                                     handle, description)
                         : 0;
  if (version < 5 && event.type() == group && *handle == nullptr) *handle = &own_group;
  return result;
}

int stop_event(void* handle) {
  return users_plugin != nullptr && handle != &own_group ? users_plugin->stop_event(handle) : 0;
}

int record_state(void* handle, int state, void* arguments) {
  return users_plugin != nullptr && handle != &own_group
             ? users_plugin->record_state(handle, state, arguments)
             : 0;
}

int finalize(void* address) {
  Context* context = context_at(address);
  const int result = users_plugin != nullptr
                         ? users_plugin->finalize(context != nullptr ? context->users : address)
                         : 0;
  if (context == nullptr) return result;
  const Lock lock(mutex);
  close_queue(context->queue);
  context->is_used = false;
  return result;
}

Plugin own_plugin = {"sonde", init, start_event, stop_event, record_state, finalize};

bool take_plugins_of(void* library) {
  for (int number = 1; library != nullptr && number <= kLastForeseenVersion; ++number) {
    std::array<char, 32> symbol = {};
    std::snprintf(symbol.data(), symbol.size(), "ncclProfiler_v%d", number);
    users_plugins[number] = static_cast<Plugin*>(find_symbol(library, symbol.data()));
  }
  return std::ranges::any_of(users_plugins, [](const Plugin* plugin) { return plugin != nullptr; });
}

// As NCCL would: by its path, by its short name, or else in the network plugin.
[[gnu::constructor]] void load_users_plugin() {
  const char* name = std::getenv(record::kUsersPluginVariable);
  if (name == nullptr || *name == '\0') name = "libnccl-profiler.so";
  Path long_name = {};
  std::snprintf(long_name.data(), long_name.size(), "libnccl-profiler-%s.so", name);
  if (take_plugins_of(dlopen(name, RTLD_NOW)) ||
      take_plugins_of(dlopen(long_name.data(), RTLD_NOW)))
    return;
  for (size_t number = 0; const Module module = nth_module(number); ++number) {
    if (std::strstr(module.name, "ccl-net") != nullptr &&
        take_plugins_of(dlopen(module.name, RTLD_NOW | RTLD_NOLOAD)))
      return;
  }
  dlerror();
}

// NCCL takes the newest version that it finds. Only those of the user's plugin are offered, so no
// event needs translating. One that is newer than sonde is handed over as it is.
Plugin* offer(int number) {
  const bool has_users =
      std::ranges::any_of(users_plugins, [](const Plugin* plugin) { return plugin != nullptr; });
  if (number > kNewestVersion || (has_users && users_plugins[number] == nullptr))
    return users_plugins[number];
  version = number;
  users_plugin = users_plugins[number];
  own_plugin.name = users_plugin != nullptr ? users_plugin->name : "sonde";
  return &own_plugin;
}

}  // namespace

// dlsym gives whatever an indirect function's resolver returns, also data or null.
#define OFFER(number)                                                                             \
  extern "C" auto* sonde_offer_##number() { return reinterpret_cast<void (*)()>(offer(number)); } \
  extern "C" [[gnu::visibility("default"),                                                        \
               gnu::ifunc("sonde_offer_" #number)]] void ncclProfiler_v##number();

OFFER(1)
OFFER(2)
OFFER(3)
OFFER(4)
OFFER(5)
OFFER(6)
OFFER(7)
OFFER(8)
OFFER(9)
OFFER(10)
OFFER(11)
OFFER(12)

}  // namespace sonde::agent::comm::nccl
