// A user's profiler plugin. It asks for the events of $MASK, and prints what it gets.
#include <cstdio>
#include <cstdlib>

#include "nccl_interface.h"

namespace {

int own_context;
int own_handle;

int begin(void** context, int* mask) {
  *context = &own_context;
  *mask = std::atoi(std::getenv("MASK"));
  return 0;
}

const char* owner(const void* address, const void* own) {
  return address == own ? "own" : "foreign";
}

Plugin make_plugin() {
  Plugin plugin = {"users"};
#if VERSION < 5
  plugin.init = [](void** context, int* mask, auto... /*rest*/) { return begin(context, mask); };
#else
  plugin.init = [](void** context, uint64_t /*hash*/, int* mask, auto... /*rest*/) {
    return begin(context, mask);
  };
#endif
  plugin.startEvent = [](void* context, void** handle, Description* event) {
    std::printf("start %d %s\n", static_cast<int>(event->type), owner(context, &own_context));
    *handle = &own_handle;
    return 0;
  };
  plugin.stopEvent = [](void* handle) {
    return std::printf("stop %s\n", owner(handle, &own_handle)) * 0;
  };
  plugin.finalize = [](void* context) {
    return std::printf("finalize %s\n", owner(context, &own_context)) * 0;
  };
  return plugin;
}

}  // namespace

#define PLUGIN_NAME(version) PLUGIN_NAME_OF(version)
#define PLUGIN_NAME_OF(version) ncclProfiler_v##version
Plugin PLUGIN_NAME(VERSION) = make_plugin();
