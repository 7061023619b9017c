#include "agent/launches/forward.h"

#include <cstdlib>
#include <new>
#include <tuple>

#include "agent/comm/modules.h"

namespace sonde::agent::launches {
namespace {

void* open_loaded(const comm::Module& module) {
  void* library = module.name[0] == '\0' ? nullptr : dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) dlerror();
  return library;
}

// Among the module and what it needs. It can be unloaded afterwards.
void* find_from(const comm::Module& module, const Symbol& symbol) {
  void* scope = open_loaded(module);
  if (scope == nullptr) return nullptr;
  void* function = comm::find_symbol(scope, symbol.name, symbol.version);
  dlclose(scope);
  return function;
}

void* find_function(const Symbol& symbol, const comm::Module& caller) {
  if (void* global = comm::find_symbol(RTLD_NEXT, symbol.name, symbol.version)) return global;
  if (void* own = find_from(caller, symbol)) return own;
  // A library that ends in a jump to the call leaves its own caller's address.
  for (size_t number = 0; const comm::Module other = comm::nth_module(number); ++number) {
    if (void* function = find_from(other, symbol)) return function;
  }
  return nullptr;
}

// Ascend's names are plain enough for others to have them too.
bool is_foreign(const Symbol& symbol, void* library) {
  return symbol.runtime == Runtime::ascend &&
         comm::find_symbol(library, "rtRegTaskFailCallbackByModule") == nullptr;
}

// For a weak reference, which is bound to the wrapper where there is no runtime.
int not_supported(Runtime runtime) { return runtime == Runtime::ascend ? 207000 : 801; }

}  // namespace

const Forward::Target* Forward::resolve(const Symbol& symbol, Word caller) {
  const int error = errno;
  const comm::Module module = comm::module_at(caller);
  void* function = find_function(symbol, module);
  void* memory = function != nullptr ? std::malloc(sizeof(Target)) : nullptr;
  Target* target = nullptr;
  if (memory != nullptr) {
    // The handle is kept, so the function stays where it is.
    void* library = open_loaded(comm::module_at(reinterpret_cast<Word>(function)));
    target = new (memory) Target{function,
                                 library,
                                 module ? module.start : caller,
                                 module ? module.end - 1 : caller,
                                 is_foreign(symbol, library),
                                 targets_};
    while (!targets_.compare_exchange_weak(target->next, target)) {
    }
  }
  errno = error;
  return target;
}

int Call::pass_on() const {
  return std::apply(
      [&](auto... all) {
        return reinterpret_cast<int (*)(decltype(all)...)>(target->function)(all...);
      },
      words);
}

int Call::pass_on_and_check() const {
  const int result = pass_on();
  note_result(whole_device(runtime), name, result);
  return result;
}

// Each device has a default stream, and in CUDA and HIP each thread may have one of its own.
Stream stream_of(const Call& call, Word handle) {
  constexpr Word kLegacy = 1;
  constexpr Word kPerThread = 2;
  Stream stream = whole_device(call.runtime);
  const std::string_view name = call.name;
  if (handle == 0)
    handle = name.ends_with("_ptsz") || name.ends_with("_ptds") ? kPerThread : kLegacy;
  if (handle <= kPerThread) {
    handle = extend_hash(handle == kPerThread ? reinterpret_cast<Word>(&own_thread) : handle,
                         static_cast<uint64_t>(stream.device) << 8);
  }
  stream.key = stream_key(handle);
  return stream;
}

int set_device(const Call& call) {
  const int result = call.pass_on_and_check();
  if (result == 0) own_thread.device = static_cast<int16_t>(call.words[0]);
  return result;
}

int await(const Call& call, const Stream& stream) {
  const uint64_t latest = latest_launch();
  const int result = call.pass_on_and_check();
  if (result == 0) note_drained(stream, latest);
  return result;
}

int reset_device(const Call& call) {
  const int result = call.pass_on();
  if (result == 0) note_reset();
  return result;
}

int await_device(const Call& call) { return await(call, whole_device(call.runtime)); }
int await_stream(const Call& call) { return await(call, stream_of(call, call.words[0])); }
int check(const Call& call) { return call.pass_on_and_check(); }

int handle(const Call& call, int (*handler)(const Call&)) {
  if (call.target == nullptr) return not_supported(call.runtime);
  if (own_thread.is_in_call) return call.pass_on();
  own_thread.is_in_call = true;
  const int result = handler(call);
  own_thread.is_in_call = false;
  return result;
}

}  // namespace sonde::agent::launches
