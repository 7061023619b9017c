// What is inside images.
#pragma once

#include <functional>

#include "elf/image.h"
#include "fatbin/model.h"

namespace sonde::fatbin {

struct Contents {
  const Image& image;
  Blob bytes;
  elf::ImagePtr elf;  // Null for other kinds.
  std::vector<Function> functions;
};

// Throws Error.
Contents open_image(const Binary& binary, const Image& image);

// Calls make(contents) for each image on all cores, and take(result) in the images' order. Only a
// few are unpacked at a time. An image that cannot be read adds to the binary's errors.
using Images = std::vector<const Image*>;
void for_each_image(Binary& binary, const Images& images,
                    const std::function<std::string(const Contents&)>& make,
                    const std::function<void(const std::string&)>& take);

// A kernel's figures, which outlive its image.
struct Kernel {
  const Image* image = nullptr;
  std::string name;
  uint64_t size = 0;
  uint64_t code_hash = 0;
  std::optional<int64_t> registers;
  std::optional<int64_t> shared_bytes;
  std::optional<int64_t> stack_bytes;
  std::optional<int64_t> spills;
};

// In the images' order.
std::vector<Kernel> read_kernels(Binary& binary, const Images& images);

// Whether `pattern` is the mangled name, the plain one, or that without parameters or namespaces.
bool has_name(const Function& function, std::string_view pattern);

// "a,f<1, 2>" has two names.
std::vector<std::string> split_names(std::string_view list);

// "ns::f<int>" and "ns::f" from "void ns::f<int>(float*)".
std::string without_signature(std::string_view demangled);
std::string template_name(std::string_view demangled);

}  // namespace sonde::fatbin
