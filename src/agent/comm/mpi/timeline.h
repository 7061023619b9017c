// Puts calls and messages into the trace of `sonde run --trace`.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace sonde::agent::comm {

class Timeline {
 public:
  void open();

  explicit operator bool() const { return begin_ != nullptr; }
  void* begin_call(const char* name) const { return begin_(name); }
  void end_call(void* call) const { end_(call); }
  void mark_message(int32_t destination) const;
  // So that the viewer can join the members' calls. `key` is the same on all of them.
  void name_group(void* call, uint64_t key);

 private:
  void* (*begin_)(const char*) = nullptr;
  void (*end_)(void*) = nullptr;
  void (*mark_)(const char*) = nullptr;
  void (*describe_)(void*, const char*) = nullptr;
  std::array<std::atomic<uint64_t>, 251> named_ = {};
};

}  // namespace sonde::agent::comm
