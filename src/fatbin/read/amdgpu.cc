#include <unordered_map>

#include "base/json.h"
#include "base/text.h"
#include "elf/identity.h"
#include "fatbin/read/device_elf.h"

namespace sonde::fatbin {
namespace {

// By the low byte of e_flags, from 0x20 on; "-" is unassigned.
constexpr std::string_view kProcessors =
    "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 908 909 90c 1010 1011 1012 1030 "
    "1031 1032 1033 602 705 805 "
    "1035 1034 90a 940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 - "
    "9-generic 10-1-generic "
    "10-3-generic 11-generic 1152 - - 1153 12-generic - - - - - 9-4-generic";

// The library's reader recurses, so the depth is checked as it goes. It calls these by their names.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
class ShallowBuilder : public nlohmann::detail::json_sax_dom_parser<nlohmann::json> {
 public:
  explicit ShallowBuilder(nlohmann::json& result) : json_sax_dom_parser(result, false) {}

  bool start_object(size_t /*size*/) {
    return ++depth_ < kDeepest && json_sax_dom_parser::start_object(SIZE_MAX);
  }
  bool start_array(size_t /*size*/) {
    return ++depth_ < kDeepest && json_sax_dom_parser::start_array(SIZE_MAX);
  }
  bool end_object() { return depth_-- > 0 && json_sax_dom_parser::end_object(); }
  bool end_array() { return depth_-- > 0 && json_sax_dom_parser::end_array(); }

 private:
  static constexpr int kDeepest = 32;
  int depth_ = 0;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

std::optional<int64_t> number(const nlohmann::json& map, const char* key) {
  const auto found = map.find(key);
  return found != map.end() && found->is_number_integer()
             ? std::optional<int64_t>(found->get<uint32_t>())
             : std::nullopt;
}

std::string text(const nlohmann::json& map, const char* key) {
  const auto found = map.find(key);
  return found != map.end() && found->is_string() ? found->get<std::string>() : "";
}

void describe_kernel(const nlohmann::json& entry, Function& kernel) {
  kernel.is_kernel = true;
  kernel.registers = number(entry, ".vgpr_count");
  kernel.scalar_registers = number(entry, ".sgpr_count");
  kernel.shared_bytes = number(entry, ".group_segment_fixed_size");
  kernel.stack_bytes = number(entry, ".private_segment_fixed_size");
  kernel.spills = number(entry, ".vgpr_spill_count").value_or(0) +
                  number(entry, ".sgpr_spill_count").value_or(0);
  for (const char* key : {".agpr_count", ".vgpr_spill_count", ".sgpr_spill_count",
                          ".wavefront_size", ".max_flat_workgroup_size", ".kernarg_segment_size"}) {
    if (const auto value = number(entry, key))
      kernel.details.emplace_back(key + 1, std::to_string(*value));
  }
  if (entry.value(".uses_dynamic_stack", nlohmann::json()) == true)
    kernel.details.emplace_back("uses_dynamic_stack", "1");
  for (const nlohmann::json& argument : entry.value(".args", nlohmann::json())) {
    kernel.arguments.push_back({static_cast<uint64_t>(number(argument, ".offset").value_or(0)),
                                static_cast<uint64_t>(number(argument, ".size").value_or(0)),
                                text(argument, ".value_kind")});
  }
}

}  // namespace

std::string amdgpu_arch(const elf::Image& file) {
  const uint32_t flags = flags_of(file);
  const std::vector<std::string_view> names = split(kProcessors, ' ');
  const size_t index = flags % 256 - size_t{0x20};
  if (index >= names.size() || names[index] == "-") return fmt::format("amdgpu-{:#x}", flags % 256);
  std::string arch = fmt::format("gfx{}", names[index]);
  // Before code object version 4 these bits meant something else.
  for (const auto& [name, shift] : {std::pair("sramecc", 10), {"xnack", 8}}) {
    const uint32_t setting = flags >> shift & 3;
    if (setting >= 2 && file.bytes()[EI_ABIVERSION] >= 2)
      arch += fmt::format(":{}{}", name, setting == 3 ? '+' : '-');
  }
  return arch;
}

void describe_amdgpu(const elf::Image& file, std::vector<Function>& functions) {
  constexpr uint32_t kMetadata = 32;
  std::unordered_map<std::string, Function*> by_name;
  for (Function& function : functions) {
    function.is_kernel = false;
    by_name[function.name] = &function;
  }
  const elf::Section* section = file.find_section_of_type(SHT_NOTE);
  Cursor cursor(section != nullptr ? file.stored(*section).bytes : Bytes());
  for (elf::Note note; next_note(cursor, 4, note);) {
    if (note.owner != "AMDGPU" || note.type != kMetadata) continue;
    nlohmann::json metadata;
    ShallowBuilder builder(metadata);
    if (!nlohmann::json::sax_parse(note.data.begin(), note.data.end(), &builder,
                                   nlohmann::json::input_format_t::msgpack, false) ||
        !metadata.is_object()) {
      fail("{}: its metadata is damaged", file.path());
    }
    for (const nlohmann::json& entry : metadata["amdhsa.kernels"]) {
      const auto found = by_name.find(text(entry, ".name"));
      if (found != by_name.end() && entry.is_object()) describe_kernel(entry, *found->second);
    }
  }
}

}  // namespace sonde::fatbin
