// Stands in for rocprofiler-sdk, and plays a HIP job.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <thread>

#include "agent/tracing/rocprofiler_api.h"

using namespace sonde::tracing::rocprofiler;

namespace {

constexpr const char* kCalls[] = {"hipLaunchKernel", "hipMemcpy", "hipGetDevice"};
const Agent kAgents[] = {{.id = 40, .type = 1},
                         {.id = 41, .type = kGpu, .product = "Instinct A"},
                         {.id = 42, .type = kGpu, .product = "Instinct B"}};

std::map<Domain, std::pair<void*, void*>> services;
bool is_initializing = false, is_started = false;
int id_count = 0;

uint64_t now() {
  timespec time = {};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

template <size_t kIds>
void tell_with(Notice notice, void** kept) {
  const auto [callback, data] = services.at(notice.domain);
  reinterpret_cast<void (*)(Record<kIds>, void**, void*)>(callback)({.notice = notice}, kept, data);
}

void tell(Notice notice, void** kept = nullptr) {
  void* own = nullptr;
  if (is_started)
    (id_count == 3 ? tell_with<3> : tell_with<2>)(notice, kept != nullptr ? kept : &own);
}

// HIP calls itself.
void call(int operation, const auto& inside) {
  tell({kHipRuntime, operation, kEnter});
  for (const int phase : {kEnter, kExit}) tell({kHipRuntime, 2, phase});
  inside();
  tell({kHipRuntime, operation, kExit});
}

void launch(uint64_t kernel, uint64_t duration) {
  static uint64_t count = 0;
  Dispatch dispatch = {.agent = 42,
                       .queue = 3,
                       .kernel = kernel,
                       .id = ++count,
                       .block = {256, 1, 1},
                       .grid = {3072, 1, 1}};
  call(0, [&] {
    for (const int phase : {kEnter, kExit}) tell({kDispatch, kEnqueue, phase, &dispatch});
  });
  dispatch.start_ns = now();
  dispatch.end_ns = dispatch.start_ns + duration;
  if (duration > 0) std::thread([&] { tell({kDispatch, kComplete, 0, &dispatch}); }).join();
}

void copy_to_host() {
  Copy copy = {.to_agent = 40, .from_agent = 42, .bytes = 4096};
  void* kept = nullptr;
  call(1, [&] { tell({kCopy, kDeviceToHost, kEnter, &copy}, &kept); });
  copy.start_ns = now();
  copy.end_ns = copy.start_ns + 2000;
  std::thread([&] { tell({kCopy, kDeviceToHost, kExit, &copy}, &kept); }).join();
}

void end_early() {}

// As the real one does, it aborts for a tool that does not load, and drops the end of a list.
void load_tools(uint32_t version) {
  std::string list = getenv("ROCP_TOOL_LIBRARIES");
  if (list.find(':') == std::string::npos) list += ':';
  for (size_t end = 0; (end = list.find(':')) != std::string::npos; list.erase(0, end + 1)) {
    void* library = dlopen(list.substr(0, end).c_str(), RTLD_LAZY);
    if (library == nullptr) abort();
    const auto configure = reinterpret_cast<Tool* (*)(uint32_t, const char*, uint32_t, void*)>(
        dlsym(library, "rocprofiler_configure"));
    const Tool* tool = configure != nullptr ? configure(version, "", 0, nullptr) : nullptr;
    is_initializing = true;
    if (tool != nullptr) tool->initialize(reinterpret_cast<void*>(end_early), tool->data);
    is_initializing = false;
  }
}

}  // namespace

extern "C" {

void play(uint32_t version, int ids, bool is_killed) {
  id_count = ids;
  load_tools(version);
  for (const Symbol& symbol :
       {Symbol{.kernel = 1, .name = "_Z5scalePf.kd"}, Symbol{.kernel = 2, .name = "stuck.kd"}})
    tell({kCodeObject, kSymbolRegistered, kEnter, &symbol});
  launch(1, 5000);
  copy_to_host();
  if (!is_killed) return;
  launch(2, 0);
  raise(SIGKILL);
}

int rocprofiler_create_context(uint64_t* context) { return *context = 1, 0; }

int rocprofiler_start_context(uint64_t context) { return is_started = context == 1, 0; }

int rocprofiler_configure_callback_tracing_service(uint64_t /*context*/, Domain domain,
                                                   const int* /*operations*/, size_t /*count*/,
                                                   void* callback, void* data) {
  services[domain] = {callback, data};
  return is_initializing && access("refuse", F_OK) != 0 ? 0 : 1;
}

int rocprofiler_query_callback_tracing_kind_operation_name(Domain /*domain*/, int operation,
                                                           const char** name, uint64_t* /*size*/) {
  return *name = kCalls[operation], 0;
}

int rocprofiler_query_available_agents(int version, AgentsCallback* callback, size_t /*size*/,
                                       void* data) {
  const Agent* agents[] = {&kAgents[0], &kAgents[1], &kAgents[2]};
  return callback(version, agents, std::size(agents), data);
}
}
