// A process's trace: a TraceHeader and a ring of TraceEvents, which the process keeps mapped. So an
// event is in the file when it begins, at the cost of no system call. Header-only.
//
// Texts are in a file beside it, each with a NUL, and are known by their offsets there.
#pragma once

#include <array>
#include <cstdint>

#include "record/layout.h"

namespace sonde::record {

constexpr const char* kTraceVariable = "SONDE_TRACE";
constexpr const char* kCountersVariable = "SONDE_COUNTERS";
constexpr const char* kMsptiVariable = "SONDE_MSPTI";  // The library's path.

// In kTraceVariable: these numbers, and then the ranks as for a profile.
struct TraceSettings {
  int64_t limit = 0;  // Bytes of events for each process.
  bool cpu_time = true;
  int64_t start_ns = 0;  // Both on the wall clock.
  int64_t end_ns = INT64_MAX;
};

constexpr size_t kMostDevices = 64;

struct alignas(4096) TraceHeader {
  std::array<char, 8> magic = {'s', 'o', 'n', 'd', 'e', 't', 'r', 'c'};
  uint32_t version = 1;
  int32_t pid = 0;
  int32_t rank = -1;
  uint32_t host = 0;
  uint32_t program = 0;
  uint32_t problem = 0;  // Why some of it could not be traced.
  int64_t epoch_ns = 0;  // The wall clock's time less that of the monotonic one, which events have.
  uint64_t capacity = 0;
  uint64_t lost = 0;
  alignas(64) uint64_t next = 0;  // Slots taken so far; past `capacity`, the ring has wrapped.
  std::array<uint32_t, kMostDevices> device_names = {};
  // All that was launched on the device before this time has finished.
  std::array<int64_t, kMostDevices> synchronized_ns = {};
};

enum class TraceKind : uint8_t { none, call, range, mark, kernel, copy, core };

// The ring passes over events that are open or unflushed.
enum class TraceState : uint8_t {
  done,
  open,
  unflushed,  // Its runtime reports in batches, and has not yet done so.
  failed,
  untimed,  // Finished, but when is not known.
};

enum class Direction : uint8_t { none, to_device, to_host, on_device, on_host, to_peer, fill };

struct TraceEvent {
  uint64_t id = 0;
  uint64_t call = 0;  // The id of the call that launched it.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t value = -1;  // A call's CPU time, a copy's bytes or a core's number; -1 if not known.
  uint32_t name = 0;
  uint32_t details = 0;  // A JSON object.
  int32_t tid = 0;
  uint32_t stream = 0;
  uint32_t device = 0;
  Direction direction = Direction::none;
  TraceState state = TraceState::open;
  uint8_t reserved = 0;
  TraceKind kind = TraceKind::none;  // Written last.
};
static_assert(sizeof(TraceEvent) == 64);

}  // namespace sonde::record
