// Puts calls and messages into the trace of `sonde run --trace`.
#pragma once

#include <cstdint>

namespace sonde::agent::comm {

class Timeline {
 public:
  void open();

  explicit operator bool() const { return begin_ != nullptr; }
  void* begin_call(const char* name) const { return begin_(name); }
  void end_call(void* call) const { end_(call); }
  void mark_message(int32_t destination) const;

 private:
  void* (*begin_)(const char*) = nullptr;
  void (*end_)(void*) = nullptr;
  void (*mark_)(const char*) = nullptr;
};

}  // namespace sonde::agent::comm
