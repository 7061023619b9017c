#include "stacks/resolve/identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "symbols/search.h"
#include "unwind/instructions.h"

namespace sonde::stacks {
namespace {

constexpr uint64_t kPageSizes[] = {4096, 16384, 65536};

bool is_code(const elf::Segment& segment) {
  return segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
}

// Programs split and merge mappings, so only edges that survive both are compared: those of the
// code, and the module's end.
bool fits_layout(const Module& module, const elf::Image& image, uint64_t bias, uint64_t page) {
  const auto is_edge = [&](uint64_t address) {
    return address > module.end ||
           std::ranges::any_of(module.mappings, [&](const Mapping& mapping) {
             return mapping.begin == address || mapping.end == address;
           });
  };
  uint64_t data_end = 0;
  uint64_t end = 0;
  for (const elf::Segment& segment : image.segments()) {
    if (segment.type != PT_LOAD) continue;
    const uint64_t start = bias + segment.address;
    end = align_up(start + segment.memory_size, page);
    if (segment.file_size > 0) data_end = align_up(start + segment.file_size, page);
    if (is_code(segment) && (!is_edge(align_down(start, page)) || !is_edge(end))) return false;
  }
  const bool is_whole = (module.mappings.back().access & kWrite) != 0;
  return module.end <= end && (!is_whole || module.end >= data_end);
}

bool is_in_code(const elf::Image& image, uint64_t address) {
  return std::ranges::any_of(image.segments(), [&](const elf::Segment& segment) {
    return is_code(segment) && address - segment.address < segment.memory_size;
  });
}

}  // namespace

uint64_t load_bias(const Module& module, const elf::Image& image) {
  if (module.bias) return *module.bias;
  if (image.type() == ET_EXEC) return 0;
  for (const elf::Segment& segment : image.segments()) {
    // The file's start is mapped with the first segment's page, whatever the page size.
    if (segment.type == PT_LOAD) {
      return module.start - align_down(segment.address - segment.offset % 65536, kPageSizes[0]);
    }
  }
  return module.start;
}

std::string contradiction(const Module& module, const elf::Image& image, uint16_t machine,
                          std::span<Frame* const> frames) {
  if (machine != 0 && image.machine() != machine) {
    return fmt::format("it is for {}, and the process ran on {}",
                       elf::machine_name(image.machine()), elf::machine_name(machine));
  }
  if (!module.build_id.empty()) {
    const std::string id = image.build_id();
    if (id == module.build_id) return {};
    return fmt::format("its build-id is {}, and the process had {}", id.empty() ? "missing" : id,
                       module.build_id);
  }
  constexpr const char* kOtherLayout = "its layout differs from what the process had mapped";
  if (module.fingerprint != 0) return image.fingerprint() == module.fingerprint ? "" : kOtherLayout;
  const uint64_t bias = load_bias(module, image);
  if (module.mappings.size() > 1) {
    const auto fits = [&](uint64_t page) { return fits_layout(module, image, bias, page); };
    return std::ranges::any_of(kPageSizes, fits) ? "" : kOtherLayout;
  }
  const auto is_outside = [&](const Frame* frame) {
    return !is_in_code(image, frame->pc - bias - 1) && !is_in_code(image, frame->pc - bias);
  };
  if (2 * std::ranges::count_if(frames, is_outside) > std::ssize(frames)) {
    return "its layout has no code at the dump's addresses";
  }
  return {};
}

void find_eh_frame_in_file(const std::string& path, unwind::Module& module) {
  Warnings ignored;
  const elf::ImagePtr image = symbols::open_if_present(path, ignored);
  if (const elf::Section* section = image ? image->find_section(".eh_frame") : nullptr) {
    module.eh_frame = module.bias + section->address;
    module.eh_frame_size = section->size;
  }
}

size_t count_strays(const elf::Image& image, uint64_t bias, std::span<Frame* const> frames) {
  const unwind::Machine* machine = unwind::find_machine(image.machine());
  if (machine == nullptr) return 0;
  return std::ranges::count_if(frames, [&](const Frame* frame) {
    const Bytes code = image.at_address(frame->pc - bias - unwind::kLongestCall);
    return !frame->is_exact() && code.size() >= unwind::kLongestCall &&
           !unwind::ends_in_call(*machine, code.first(unwind::kLongestCall));
  });
}

}  // namespace sonde::stacks
