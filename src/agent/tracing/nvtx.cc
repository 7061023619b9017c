// NVTX's injection interface. It is declared here, so that ranges work without a CUDA toolkit.
#include <cstdio>
#include <initializer_list>

#include "agent/tracing/ranges.h"
#include "agent/tracing/ring.h"

namespace sonde::tracing {
namespace {

struct Attributes {
  std::array<uint64_t, 4> unused;
  enum : int32_t { narrow = 1, wide = 2, registered = 3 } message_type;
  const void* message;
};

using Function = void (*)();

struct Callbacks {
  size_t size;
  int (*get_table)(int module, Function*** table, unsigned* count);
};

uint32_t name_of(const char* text) { return text != nullptr ? text_id(text) : 0; }

uint32_t name_of(const wchar_t* text) {
  std::array<char, 1024> narrow = {};
  if (text != nullptr) snprintf(narrow.data(), narrow.size(), "%ls", text);
  return text_id(narrow.data());
}

uint32_t name_of(const Attributes* event) {
  if (event == nullptr) return 0;
  switch (event->message_type) {
    case Attributes::narrow: return name_of(static_cast<const char*>(event->message));
    case Attributes::wide: return name_of(static_cast<const wchar_t*>(event->message));
    case Attributes::registered: return reinterpret_cast<uintptr_t>(event->message);
    default: return 0;
  }
}

template <typename Name>
struct Calls {
  static void instant(const Name* name) { mark(name_of(name)); }
  static Event* start(const Name* name) {
    return add({.name = name_of(name), .kind = Kind::range});
  }
  static int push(const Name* name) { return push_range(nullptr, name_of(name)); }
  static uintptr_t create(const Name* name) { return name_of(name); }
  static uintptr_t register_string(void* /*domain*/, const Name* name) { return name_of(name); }
};
using Ex = Calls<Attributes>;
using A = Calls<char>;
using W = Calls<wchar_t>;

void end(Event* range) {
  if (range != nullptr && range->kind == Kind::range && range->state == State::open) end_now(range);
}

template <typename... Functions>
void install(const Callbacks& callbacks, int module, unsigned first, Functions... functions) {
  Function** table = nullptr;
  unsigned count = 0;
  if (callbacks.get_table(module, &table, &count) == 0) return;
  for (const Function function : {reinterpret_cast<Function>(+functions)...}) {
    if (first < count && table[first] != nullptr) *table[first] = function;
    ++first;
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*get_export_table)(uint32_t)) {
  constexpr uint32_t kCallbacks = 1;
  constexpr int kCore = 1;
  constexpr int kDomains = 5;
  const auto* callbacks = static_cast<const Callbacks*>(get_export_table(kCallbacks));
  if (callbacks == nullptr || !is_traced()) return 0;
  install(*callbacks, kCore, 1, Ex::instant, A::instant, W::instant, Ex::start, A::start, W::start,
          end, Ex::push, A::push, W::push, [] { return pop_range(nullptr); });
  install(
      *callbacks, kDomains, 1, [](void*, const Attributes* event) { Ex::instant(event); },
      [](void*, const Attributes* event) { return Ex::start(event); },
      [](void*, Event* range) { end(range); },
      [](void* domain, const Attributes* event) { return push_range(domain, name_of(event)); },
      pop_range);
  install(*callbacks, kDomains, 10, A::register_string, W::register_string, A::create, W::create);
  return 1;
}

}  // namespace sonde::tracing
