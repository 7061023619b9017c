#include "dwarf/sections.h"

#include "base/parallel.h"
#include "base/text.h"
#include "elf/contents.h"

namespace sonde::dwarf {
namespace {

constexpr std::pair<const char*, Bytes Sections::*> kMembers[] = {
    {".debug_info", &Sections::info},         {".debug_abbrev", &Sections::abbrev},
    {".debug_str", &Sections::str},           {".debug_str_offsets", &Sections::str_offsets},
    {".debug_line", &Sections::line},         {".debug_line_str", &Sections::line_str},
    {".debug_addr", &Sections::addr},         {".debug_ranges", &Sections::ranges},
    {".debug_rnglists", &Sections::rnglists}, {".debug_aranges", &Sections::aranges},
    {".debug_cu_index", &Sections::cu_index},
};

// DWARF 5 puts .debug_sup in both files; the supplement's has no path.
SupplementLink read_debug_sup(const elf::Image& image) {
  Warnings ignored;
  const elf::Section* section = image.find_section(".debug_sup");
  const Blob content = elf::load_sections(image, {&section, 1}, ignored)[0];
  Cursor cursor(content.bytes, 3);
  const std::string_view path = cursor.string();
  return {std::string(path), to_hex(cursor.bytes(cursor.uleb()))};
}

Blob load_one(const elf::Image& image, const elf::Section* section, Warnings& warnings) {
  return elf::load_sections(image, {&section, 1}, warnings)[0];
}

UnitRanges listed_units(const elf::Image& image) {
  Warnings ignored;
  const Blob aranges = load_one(image, elf::find_debug_section(image, ".debug_aranges"), ignored);
  return read_aranges(aranges.bytes, LiveCode(image));
}

}  // namespace

Sections Sections::load(const elf::Image& image, bool split, Warnings& warnings,
                        std::span<const uint64_t> addresses) {
  std::vector<const elf::Section*> wanted;
  for (const auto& [name, member] : kMembers) {
    const bool has_suffix = split && member != &Sections::cu_index;
    wanted.push_back(
        elf::find_debug_section(image, std::string(name) + (has_suffix ? ".dwo" : "")));
  }
  Sections sections;
  const auto stream =
      wanted[0] != nullptr ? elf::large_zlib_stream(image, *wanted[0]) : std::nullopt;
  const elf::Section* large = stream ? std::exchange(wanted[0], nullptr) : nullptr;
  parallel_for(stream ? 2 : 1, [&](size_t task) {
    if (task == 0) sections.owners = elf::load_sections(image, wanted, warnings);
    if (task == 1)
      sections.partial_info = PartialInfo::inflate(*stream, listed_units(image), addresses);
  });
  if (stream && !sections.partial_info) sections.owners[0] = load_one(image, large, warnings);
  for (size_t i = 0; i < wanted.size(); ++i)
    sections.*kMembers[i].second = sections.owners[i].bytes;
  if (sections.partial_info) sections.info = sections.partial_info->bytes();
  // A split file is not kept open.
  if (split) sections.load_locations(image, split, warnings);
  return sections;
}

void Sections::load_locations(const elf::Image& image, bool split, Warnings& warnings) {
  const std::array wanted = {
      elf::find_debug_section(image, split ? ".debug_loc.dwo" : ".debug_loc"),
      elf::find_debug_section(image, split ? ".debug_loclists.dwo" : ".debug_loclists")};
  const std::vector<Blob> loaded = elf::load_sections(image, wanted, warnings);
  loc = owners.emplace_back(loaded[0]).bytes;
  loclists = owners.emplace_back(loaded[1]).bytes;
}

bool has_debug_info(const elf::Image& image) {
  return elf::find_debug_section(image, ".debug_line") != nullptr ||
         elf::find_debug_section(image, ".debug_info") != nullptr;
}

SupplementLink supplement_link(const elf::Image& image) {
  const elf::Section* section = image.find_section(".gnu_debugaltlink");
  if (section == nullptr) return read_debug_sup(image);
  Cursor cursor(image.stored(*section).bytes);
  const std::string_view path = cursor.string();
  return {std::string(path), to_hex(cursor.bytes(cursor.remaining()))};
}

std::string supplement_id(const elf::Image& image) {
  const std::string id = read_debug_sup(image).id;
  return id.empty() ? image.build_id() : id;
}

}  // namespace sonde::dwarf
