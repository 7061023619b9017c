// The names of kernels, by the handles with which they are launched. Any thread may call these.
#pragma once

#include <cstdint>

namespace sonde::agent::launches {

// For a name that lasts as long as its handle. A large program registers tens of thousands as it
// starts, and their pages are not touched.
void name_kernel(uintptr_t handle, const char* name);

void name_kernel_by_copy(uintptr_t handle, const char* name);

// Null if it is not known.
const char* kernel_name(uintptr_t handle);

}  // namespace sonde::agent::launches
