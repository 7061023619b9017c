// What sonde needs of versions 1 to 6 of the profiler interface of NCCL and RCCL.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace sonde::agent::comm::nccl {

constexpr int kNewestVersion = 6;

enum EventType : uint32_t {
  group = 1 << 0,
  collective = 1 << 1,
  transfer = 1 << 2,
  proxy_operation = 1 << 3,
  proxy_step = 1 << 4,
  kernel_channel = 1 << 6,
  network = 1 << 7,
  group_call = 1 << 8,
  collective_call = 1 << 9,
  transfer_call = 1 << 10,
  kernel_launch = 1 << 11,
  copy_engine = 7 << 12,
};

// NCCL also reports the parents of the events that a mask asks for.
constexpr bool is_reported(uint32_t type, uint32_t mask) {
  constexpr uint32_t kBelowTasks = proxy_operation | proxy_step | kernel_channel | network;
  constexpr uint32_t kTasks = collective | transfer | kBelowTasks;
  switch (type) {
    case collective:
    case transfer: return (mask & (type | kBelowTasks)) != 0;
    case group: return (mask & (type | kTasks)) != 0;
    case collective_call: return (mask & (type | collective | kBelowTasks | copy_engine)) != 0;
    case transfer_call: return (mask & (type | transfer | kBelowTasks)) != 0;
    case group_call:
      return (mask & (type | collective_call | transfer_call | kernel_launch | group | kTasks |
                      copy_engine)) != 0;
    default: return true;
  }
}

// The same in every version, but for the arguments of `init`.
struct Plugin {
  using Init = int (*)(void**, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                       uintptr_t);

  const char* name;
  Init init;
  int (*start_event)(void* context, void** handle, const void* event);
  int (*stop_event)(void* handle);
  int (*record_state)(void* handle, int state, void* arguments);
  int (*finalize)(void* context);
};

// An event's description. Up to version 3 each names its communicator, and version 1 has numbers
// where later ones have names.
class Event {
 public:
  Event(int version, const void* bytes)
      : version_(version), bytes_(static_cast<const char*>(bytes)) {}

  uint32_t type() const { return version_ < 5 ? at<uint8_t>(0) : at<uint32_t>(0); }
  void* parent() const { return at<void*>(8); }
  int32_t rank() const { return at<int32_t>(16); }
  uint64_t communicator() const { return at<uint64_t>(32); }

  uint64_t sequence() const { return at<uint64_t>(own()); }
  std::string_view function() const { return function_at(own() + 8); }
  uint64_t count() const { return at<uint64_t>(own() + 32); }
  std::string_view datatype() const { return version_ > 1 ? text_at(own() + 48) : ""; }

  bool is_send() const { return function_at(own()) == "Send"; }
  int32_t peer() const { return at<int32_t>(own() + 32); }

 private:
  template <typename T>
  T at(size_t offset) const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes_ + offset, sizeof(T));
    return value;
  }

  // Where the fields of a collective or a transfer start.
  size_t own() const { return version_ < 4 ? 40 : 24; }

  std::string_view text_at(size_t offset) const {
    return at<const char*>(offset) != nullptr ? at<const char*>(offset) : "";
  }

  std::string_view function_at(size_t offset) const {
    constexpr std::string_view kNames[] = {"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                                           "AllReduce", "SendRecv", "Send",      "Recv"};
    return version_ > 1 ? text_at(offset) : kNames[at<uint8_t>(offset) % std::size(kNames)];
  }

  int version_;
  const char* bytes_;
};

}  // namespace sonde::agent::comm::nccl
