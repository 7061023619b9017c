// What the names in traces mean, whichever tool has written them.
#pragma once

#include "trace/model.h"

namespace sonde::trace {

// Of an event of Chrome's or Perfetto's.
Kind kind_of(std::string_view category, std::string_view name);

// Of one of Ascend's tasks.
Kind kind_of_task(std::string_view type, std::string_view name);

// "GPU 0", "/device:TPU:1".
bool is_device_name(std::string_view process);

// What stands on a device's track and is known to be no work, such as a wait for an event.
bool is_bookkeeping(const Label& label);

// What a host may be doing while its device has no work. The first that applies counts.
enum class Chore : uint8_t {
  data_loader,
  garbage_collection,
  compiling,
  allocation,
  host_communication,
  synchronization,
  none
};
Chore chore_of(const Label& label);

// The number of the step that this range stands for.
std::optional<int64_t> step_number(const Label& label);

// "all_reduce" and the like; or else the name without its parameters.
std::string collective_type(std::string_view name);

// 0 if it is not known.
int64_t size_of_type(std::string_view dtype);

}  // namespace sonde::trace
