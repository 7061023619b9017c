// What any layer for OpenCL's ICD loader needs.
#pragma once

#include <algorithm>
#include <cstring>

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

namespace sonde::agent {

// The answer to clGetLayerInfo.
inline cl_int describe_layer(cl_layer_info name, size_t size, void* value, size_t* size_needed) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof kVersion))
    return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &kVersion, sizeof kVersion);
  if (size_needed != nullptr) *size_needed = sizeof kVersion;
  return CL_SUCCESS;
}

// The loader's table may be shorter or longer than this one. Returns how many entries both have.
inline cl_uint copy_dispatch(cl_uint count, const cl_icd_dispatch* target, cl_icd_dispatch& next) {
  count = std::min<size_t>(count, sizeof next / sizeof(void*));
  std::memcpy(&next, target, count * sizeof(void*));
  return count;
}

}  // namespace sonde::agent
