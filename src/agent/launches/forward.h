// Wraps a runtime's functions without its headers. All of them take only integers and pointers, so
// a wrapper passes on more words than any has, whatever the version.
#pragma once

#include <array>
#include <atomic>

#include "agent/comm/next_call.h"
#include "agent/launches/recorder.h"
#include "agent/wrapping.h"

namespace sonde::agent::launches {

using comm::Word;
using Words = std::array<Word, 14>;

struct Symbol {
  const char* name;
  const char* version;  // Null if the runtime's symbols have none.
  Runtime runtime;
};

// The definition that a call would have reached without sonde. A runtime may be loaded privately,
// as by Python, so it depends on the caller.
class Forward {
 public:
  struct Target {
    void* function = nullptr;
    void* library = nullptr;  // For dlsym.
    Word first = 0;           // Of the callers that get it.
    Word last = 0;
    bool is_foreign = false;  // Another library has a function of that name.
    const Target* next = nullptr;
  };

  // Null if there is none.
  const Target* for_caller(const Symbol& symbol, Word caller) {
    for (const Target* known = targets_; known != nullptr; known = known->next) {
      if (caller >= known->first && caller <= known->last) return known;
    }
    return resolve(symbol, caller);
  }

 private:
  const Target* resolve(const Symbol& symbol, Word caller);

  std::atomic<const Target*> targets_ = nullptr;
};

struct Call {
  const char* name;
  Runtime runtime;
  const Forward::Target* target;
  Words words;

  int pass_on() const;

  // Also notes a fault that it returns.
  int pass_on_and_check() const;

  // Another function of the same library; null if that has none.
  template <typename Function>
  Function* sibling(const char* other) const {
    return reinterpret_cast<Function*>(comm::find_symbol(target->library, other));
  }

  template <typename T>
  T read(size_t word, size_t offset = 0) const {
    return words[word] != 0 ? *reinterpret_cast<const T*>(words[word] + offset) : T();
  }

  const char* text(size_t word) const { return reinterpret_cast<const char*>(words[word]); }
};

struct ThreadState {
  bool is_in_call;  // A runtime calls its own functions too.
  int16_t device = -1;
  bool is_capturing = false;
  Word captured_stream = 0;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState own_thread = {};

// The stream of a handle, on this thread's device.
Stream stream_of(const Call& call, Word handle);

// CUDA and HIP start on device 0. A thread of Ascend may get its device with a context.
inline Stream whole_device(Runtime runtime) {
  const bool is_first = own_thread.device < 0 && runtime != Runtime::ascend;
  return {runtime, Stream::kAll, is_first ? int16_t{0} : own_thread.device};
}

// A launch whose kernel has no known name goes by its call's.
inline Label label_of(const char* kernel, const char* call) {
  return kernel != nullptr && *kernel != '\0' ? Label{kernel} : Label{call, format::kCall};
}

// What all runtimes have.
int set_device(const Call& call);
int await_device(const Call& call);
int await_stream(const Call& call);
int check(const Call& call);
int reset_device(const Call& call);

// Passes the call on. If it succeeds, all that was launched on the stream before it has finished.
int await(const Call& call, const Stream& stream);

int handle(const Call& call, int (*handler)(const Call&));

// `label` is the version as exports.map has it. A foreign function may take and return doubles.
#define WRAP_RUNTIME(runtime, name, id, label, version, ...)                                       \
  SONDE_EXPORT Word wrap_##id##_##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g,     \
                                       Word h, Word i, Word j, Word k, Word l, Word m, Word n,     \
                                       double o, double p, double q, double r, double s, double t, \
                                       double u, double v) {                                       \
    static constinit Forward forward;                                                              \
    const Forward::Target* target = forward.for_caller(                                            \
        {#name, version, Runtime::runtime}, reinterpret_cast<Word>(__builtin_return_address(0)));  \
    if (target != nullptr && target->is_foreign) {                                                 \
      return reinterpret_cast<decltype(&wrap_##id##_##name)>(target->function)(                    \
          a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v);                       \
    }                                                                                              \
    return handle({#name, Runtime::runtime, target, {a, b, c, d, e, f, g, h, i, j, k, l, m, n}},   \
                  __VA_ARGS__);                                                                    \
  }                                                                                                \
  asm(".symver wrap_" #id "_" #name "," #name "@" label);

#define WRAP_VERSIONED(runtime, name, id, version, ...) \
  WRAP_RUNTIME(runtime, name, id, version, version, __VA_ARGS__)
#define WRAP_UNVERSIONED(runtime, name, ...) \
  WRAP_RUNTIME(runtime, name, any, "UNVERSIONED", nullptr, __VA_ARGS__)

}  // namespace sonde::agent::launches
