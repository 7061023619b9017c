#include "fatbin/write/text_sections.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/terminal.h"
#include "base/text.h"

namespace sonde::fatbin {
namespace {

// cuobjdump puts this before each name.
std::string text_prefix(const Binary& binary, const Image& image) {
  const std::string_view name = base_name(binary.is_bare ? binary.path : image.identifier);
  return name.empty() ? "x" : std::string(name.substr(0, name.rfind('.')));
}

// A cubin has a section for each function that is not part of another. Other vendors have one in
// all.
std::vector<std::string_view> text_names(const Contents& contents) {
  std::vector<std::string_view> names;
  if (contents.image.vendor != Vendor::nvidia) {
    for (const Function& function : contents.functions) names.emplace_back(function.name);
    return names;
  }
  for (const elf::Section& section : contents.elf->sections()) {
    if (std::string_view name = section.name; take_prefix(name, ".text.")) names.push_back(name);
  }
  return names;
}

std::string text_lines(const Binary& binary, const Contents& contents) {
  std::string_view arch = contents.image.arch;
  if (arch.starts_with("sm_") && arch.ends_with('f')) arch.remove_suffix(1);
  const std::string prefix = text_prefix(binary, contents.image);
  std::string lines;
  for (const std::string_view name : text_names(contents))
    lines += printable(fmt::format("{}-{}.{}.elf.bin", prefix, name, arch)) + '\n';
  return lines;
}

std::map<size_t, Images> listed_by_object(const Binary& binary, const Images& images, bool all) {
  std::set<size_t> linked;
  for (const Image& image : binary.images) {
    if (image.section == ".nv_fatbin") linked.insert(image.object);
  }
  std::map<size_t, Images> objects;
  for (const Image* image : images) {
    const bool is_usual = image->vendor != Vendor::nvidia || image->section == ".nv_fatbin" ||
                          !linked.contains(image->object);
    if (image->kind == Kind::elf && (all || is_usual)) objects[image->object].push_back(image);
  }
  return objects;
}

}  // namespace

void print_text_sections(Binary& binary, const Images& images, bool all_fatbins) {
  size_t number = 0;
  const auto print_numbered = [&](const std::string& lines) {
    std::string text;
    for (const std::string_view line : split_lines(lines))
      text += fmt::format("SASS text section {} : {}\n", ++number, line);
    print_result(text);
  };
  for (const auto& [object, own] : listed_by_object(binary, images, all_fatbins)) {
    if (const std::string& member = own[0]->member; !member.empty()) {
      print_result(
          fmt::format("\nmember {}:{}:\n", printable(real_path(binary.path)), printable(member)));
    }
    for_each_image(
        binary, own, [&](const Contents& contents) { return text_lines(binary, contents); },
        print_numbered);
  }
}

}  // namespace sonde::fatbin
