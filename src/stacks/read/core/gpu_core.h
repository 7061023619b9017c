// The core dumps that CUDA's driver writes of a GPU.
#pragma once

#include "elf/image.h"
#include "stacks/model.h"

namespace sonde::stacks {

inline bool is_gpu_core(const elf::Image& image) {
  return image.type() == ET_CORE && image.machine() == EM_CUDA;
}

// Its one thread is the first that faulted, with frames that the dump's own code has named. Throws
// Error if the dump is damaged or holds no fault.
Process read_gpu_core(const elf::Image& image, Warnings& warnings);

}  // namespace sonde::stacks
