// The part of rocprofiler-sdk that sonde uses. A test compares it with AMD's own headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::tracing::rocprofiler {

enum Domain : int { kHipRuntime = 5, kCodeObject = 10, kDispatch = 12, kCopy = 13 };
constexpr int kEnter = 1, kExit = 2;
constexpr int kSymbolRegistered = 2, kEnqueue = 1, kComplete = 2;
constexpr int kHostToHost = 1, kHostToDevice = 2, kDeviceToHost = 3, kDeviceToDevice = 4;
constexpr int kFirstAgentVersion = 1, kGpu = 2;

struct Notice {
  Domain domain;
  int operation;
  int phase;
  const void* payload;
};

// It is passed by value, and version 1.0 has put a third id in its middle.
template <size_t kIds>
struct Record {
  uint64_t context, thread;
  uint64_t ids[kIds];
  Notice notice;
};

struct Symbol {
  uint64_t size, kernel, code_object;
  const char* name;
};

struct Extent {
  uint32_t x, y, z;
};

struct Dispatch {
  uint64_t size, start_ns, end_ns;
  uint64_t info_size, agent, queue, kernel, id;
  uint32_t private_bytes, shared_bytes;
  Extent block, grid;  // Both in threads.
};

struct Copy {
  uint64_t size, start_ns, end_ns, to_agent, from_agent, bytes;
};

struct Agent {
  uint64_t size, id;
  int type;
  char others[244];
  const char* product;
};

struct Tool {
  size_t size;
  int (*initialize)(void* end_early, void* data);
  void (*finalize)(void* data);
  void* data;
};

using AgentsCallback = int(int version, const Agent** agents, size_t count, void* data);

// Each is named as its function, less "rocprofiler_".
struct Calls {
  int (*create_context)(uint64_t* context);
  int (*start_context)(uint64_t context);
  int (*configure_callback_tracing_service)(uint64_t context, Domain domain, const int* operations,
                                            size_t count, void* callback, void* data);
  int (*query_callback_tracing_kind_operation_name)(Domain domain, int operation, const char** name,
                                                    uint64_t* size);
  int (*query_available_agents)(int version, AgentsCallback* callback, size_t size, void* data);
};

}  // namespace sonde::tracing::rocprofiler
