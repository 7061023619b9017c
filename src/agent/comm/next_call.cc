#include "agent/comm/next_call.h"

#include <dlfcn.h>

#include <cstdlib>
#include <new>

#include "agent/comm/modules.h"

namespace sonde::agent::comm {
namespace {

// Its handle is kept, so the library stays loaded.
bool find_in(const Module& module, const char* name, NextCall::Target& target) {
  void* scope = module.name[0] == '\0' ? nullptr : dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD);
  if (scope == nullptr) return false;
  target.function = find_symbol(scope, name);
  target.scope = scope;
  if (target.function == nullptr) dlclose(scope);
  return target.function != nullptr;
}

// A library that ends in a jump to the call leaves its own caller's address.
void find_privately(const char* name, Word caller, NextCall::Target& target) {
  const Module own = module_at(caller);
  target.first = own.end != 0 ? own.start : caller;
  target.last = own.end != 0 ? own.end - 1 : caller;
  if (find_in(own, name, target)) return;
  for (size_t number = 0; const Module other = nth_module(number); ++number) {
    if (find_in(other, name, target)) return;
  }
}

}  // namespace

const void* object_of(const void* symbol) {
  Dl_info info = {};
  return symbol != nullptr && dladdr(symbol, &info) != 0 ? info.dli_fbase : nullptr;
}

// A failure must not be left for the job's next dlerror().
void* find_symbol(void* scope, const char* name, const char* version) {
  void* symbol = version != nullptr ? dlvsym(scope, name, version) : dlsym(scope, name);
  if (symbol == nullptr) dlerror();
  return object_of(symbol) == object_of(reinterpret_cast<const void*>(&object_of)) ? nullptr
                                                                                   : symbol;
}

const NextCall::Target& NextCall::resolve(const char* name, Word caller) {
  Target found{find_symbol(RTLD_NEXT, name), RTLD_NEXT};
  if (found.function == nullptr) find_privately(name, caller, found);
  if (found.function != nullptr)
    found.library = object_of(find_symbol(found.scope, "PMPI_Barrier"));
  void* memory = found.function != nullptr ? std::malloc(sizeof found) : nullptr;
  if (memory == nullptr) {
    static thread_local Target unkept;
    return unkept = found;
  }
  auto* target = new (memory) Target(found);
  target->next = targets_;
  while (!targets_.compare_exchange_weak(target->next, target)) {
  }
  return *target;
}

}  // namespace sonde::agent::comm
