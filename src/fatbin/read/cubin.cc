#include <algorithm>
#include <unordered_map>

#include "fatbin/read/device_elf.h"

namespace sonde::fatbin {
namespace {

enum Attribute : uint8_t {
  kLaunchBound = 0x05,
  kStackBytes = 0x12,
  kParameter = 0x17,
  kRegisters = 0x2f,
  kLargeParameter = 0x45,
  kAnnotations = 0x55,
};

// Calls visit(attribute, value, data) for each record of a .nv.info or .nv.compat section.
template <typename Visit>
void for_each_record(Bytes section, const Visit& visit) {
  constexpr uint8_t kHasData = 4;
  for (Cursor cursor(section); !cursor.at_end();) {
    const uint8_t format = cursor.u8();
    const uint8_t attribute = cursor.u8();
    const uint16_t value = cursor.u16();
    visit(attribute, value, Cursor(cursor.bytes(format == kHasData ? value : 0)));
  }
}

bool is_old_abi(const elf::Image& file) { return file.bytes()[EI_ABIVERSION] < 8; }

void read_kernel_info(Bytes section, Function& kernel) {
  for_each_record(section, [&](uint8_t attribute, uint16_t /*value*/, Cursor data) {
    if (attribute == kLaunchBound) {
      const auto [x, y, z] = data.read<std::array<uint32_t, 3>>();
      kernel.details.emplace_back("max_threads", std::to_string(uint64_t{x} * y * z));
    } else if (attribute == kParameter || attribute == kLargeParameter) {
      data.skip(6);
      const uint16_t offset = data.u16();
      const uint32_t word = data.u32();
      kernel.arguments.push_back({offset, attribute == kParameter ? word >> 18 : word & 0xffff});
    } else if (attribute == kAnnotations) {
      constexpr uint32_t kSpillOrRefill = 1;
      kernel.spills = kernel.spills.value_or(0);
      while (!data.at_end())
        *kernel.spills += data.read<std::array<uint32_t, 2>>()[0] == kSpillOrRefill ? 1 : 0;
    }
  });
  std::ranges::sort(kernel.arguments, {}, &Argument::offset);
}

}  // namespace

std::string cuda_arch(const elf::Image& file) {
  const uint32_t flags = flags_of(file);
  bool is_specific = is_old_abi(file) && (flags & 0x800) != 0;
  if (const elf::Section* section = file.find_section(".nv.compat")) {
    for_each_record(file.stored(*section).bytes,
                    [&](uint8_t attribute, uint16_t value, Cursor /*data*/) {
                      is_specific |= attribute == 9 && value % 256 == 1;
                    });
  }
  return fmt::format("sm_{}{}", (is_old_abi(file) ? flags : flags >> 8) % 256,
                     is_specific ? "a" : "");
}

void describe_cuda(const elf::Image& file, std::vector<Function>& functions) {
  std::unordered_map<std::string_view, Function*> kernels;
  for (Function& function : functions) {
    if (!function.is_kernel) continue;
    kernels[function.name] = &function;
    // Up to sm_89 the count is here too, and sometimes only here.
    function.registers = file.sections()[function.section].info >> 24;
    function.shared_bytes = function.stack_bytes = 0;
  }
  const auto kernel_of = [&](std::string_view name, std::string_view prefix) {
    const auto found =
        name.starts_with(prefix) ? kernels.find(name.substr(prefix.size())) : kernels.end();
    return found == kernels.end() ? nullptr : found->second;
  };
  for (const elf::Section& section : file.sections()) {
    if (Function* kernel = kernel_of(section.name, ".nv.shared."))
      kernel->shared_bytes = section.size;
    if (Function* kernel = kernel_of(section.name, ".nv.info."))
      read_kernel_info(file.stored(section).bytes, *kernel);
    if (Function* kernel = kernel_of(section.name, ".nv.constant0."))
      kernel->details.emplace_back("constant_bank_0_size", std::to_string(section.size));
    if (section.name != ".nv.info") continue;
    for_each_record(file.stored(section).bytes, [&](uint8_t attribute, uint16_t /*value*/,
                                                    Cursor data) {
      const auto [symbol, value] = data.read<std::array<uint32_t, 2>>();
      if (!data.ok() || symbol >= functions.size()) return;
      if (attribute == kRegisters) functions[symbol].registers = value;
      // All ones where recursion leaves it unknown.
      if (attribute == kStackBytes)
        functions[symbol].stack_bytes = value == ~0U ? std::nullopt : std::optional<int64_t>(value);
    });
  }
  // Older toolkits may not mark spills, which then cannot be told from arrays on the stack.
  for (const auto& [name, kernel] : kernels) {
    if (!kernel->spills && (!is_old_abi(file) || kernel->stack_bytes == 0)) kernel->spills = 0;
  }
}

}  // namespace sonde::fatbin
