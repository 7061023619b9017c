#include <unordered_map>

#include "base/text.h"
#include "fatbin/read/device_elf.h"
#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

constexpr std::string_view kKernelMeta = ".ascend.meta.";

std::string number_text(Bytes value) {
  return value.size() == 4 || value.size() == 8 ? std::to_string(Cursor(value).sized(value.size()))
                                                : to_hex(value);
}

std::pair<std::string, std::string> kernel_record(uint16_t type, Bytes value) {
  constexpr std::string_view kCores[] = {"",
                                         "ai_core",
                                         "cube",
                                         "vector",
                                         "mixed_cube_leading",
                                         "mixed_vector_leading",
                                         "cube_rollback",
                                         "vector_rollback"};
  const uint32_t first = Cursor(value).u32();
  switch (type) {
    case 1:
      return {"core_type", first > 0 && first < std::size(kCores) ? std::string(kCores[first])
                                                                  : number_text(value)};
    case 2: return {"cross_core_sync", number_text(value)};
    case 3: return {"cube_to_vector_ratio", fmt::format("{}:{}", first & 0xffff, first >> 16)};
    case 11: return {"early_start", number_text(value)};
    case 13: return {"deterministic", number_text(value)};
    case 14: return {"tiling_key", std::to_string(Cursor(value, 4).u64())};
    case 15: return {"block_count", number_text(value)};
    default: return {fmt::format("record_{}", type), to_hex(value)};
  }
}

std::pair<std::string, std::string> module_record(uint16_t type, Bytes value) {
  constexpr const char* kNames[] = {"version", "debug", "dynamic_parameters", "optional_parameters",
                                    "runtime_needs"};
  if (type >= std::size(kNames)) return {fmt::format("record_{}", type), to_hex(value)};
  return {kNames[type], type == 0 || type == 4 ? number_text(value) : to_hex(value)};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> ascend_records(std::string_view section,
                                                                Bytes content) {
  std::vector<std::pair<std::string, std::string>> records;
  for (Cursor cursor(content); !cursor.at_end();) {
    const uint16_t type = cursor.u16();
    const Bytes value = cursor.bytes(cursor.u16());
    if (cursor.ok())
      records.push_back(
          (section.starts_with(kKernelMeta) ? kernel_record : module_record)(type, value));
  }
  return records;
}

void describe_ascend(const elf::Image& file, std::vector<Function>& functions) {
  std::unordered_map<std::string_view, const elf::Section*> sections;
  for (const elf::Section& section : file.sections()) {
    if (section.name.starts_with(kKernelMeta))
      sections[section.name.substr(kKernelMeta.size())] = &section;
  }
  // Without any records, every global function counts as a kernel.
  if (sections.empty()) return;
  for (Function& function : functions) {
    const auto found = sections.extract(function.name);
    function.is_kernel = !found.empty();
    if (found)
      function.details = ascend_records(found.mapped()->name, file.stored(*found.mapped()).bytes);
  }
}

void read_ascend_items(Finder& finder, const Blob& section) {
  constexpr const char* kCores[] = {"ascend-mix", "ascend-vector", "ascend-cube"};
  Cursor cursor(section.bytes, 4);
  for (uint32_t left = cursor.u32(); left > 0; --left) {
    const Bytes rest = section.bytes.subspan(cursor.offset());
    const auto [type, slot_size, size] = cursor.read<std::array<uint32_t, 3>>();
    Cursor slot = cursor.take(slot_size);
    const Bytes content = slot.bytes(size);
    if (!slot.ok()) return finder.report(rest, "an item of Ascend kernels is damaged or cut off");
    finder.add_payload(part_of(section, content), type < std::size(kCores) ? kCores[type] : "",
                       Vendor::ascend);
  }
}

}  // namespace sonde::fatbin
