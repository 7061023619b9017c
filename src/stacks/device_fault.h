#pragma once

#include <array>
#include <optional>
#include <string>

#include "job/message.h"

namespace sonde::stacks {

// What a GPU's core dump says of the fault.
struct DeviceFault {
  // Of the process that the dump belongs to, where the file's name says so.
  std::string host;
  std::optional<int64_t> pid;

  std::string kernel;  // Mangled; empty if the dump has no code.
  job::Message exception;
  int64_t device = 0;
  bool is_precise = false;  // Otherwise the thread has run on since the faulting instruction.
  // Absent where they had exited.
  std::optional<std::array<uint32_t, 3>> block;
  std::optional<std::array<uint32_t, 3>> thread;
};

// "an illegal address, in thread (3,0,0) of block (7,0,0) on GPU 1".
job::Message fault_message(const DeviceFault& fault);

// "scale", or "ns::scale<float>", from a mangled name.
std::string kernel_title(std::string_view kernel);

}  // namespace sonde::stacks
