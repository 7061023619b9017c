// The files that hold device code: host ELF files, archives, and bare containers and images.
#include <algorithm>
#include <array>

#include "base/interval_map.h"
#include "base/text.h"
#include "fatbin/read/device_elf.h"
#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

bool is_theads(std::string_view section) {
  return section == ".hggc_fatbin" || section == ".hggc_relfatbin";
}

bool is_for_device_code(std::string_view name) {
  return name == ".nv_fatbin" || name == "__nv_relfatbin" || name == ".hip_fatbin" ||
         name == ".llvm.offloading" || name == ".aicore_binary" ||
         name.starts_with(".ascend.kernel.") || name.starts_with(kBundleMagic) || is_theads(name);
}

constexpr const char* kTheadNote =
    "T-Head's container is not public: its payloads are found by their signatures, and its "
    "headers, targets and .hg_info "
    "records are not decoded";

// Ascend's operator packages have their objects in .data, unaligned, between such symbols.
void read_named_objects(Finder& finder, const elf::Image& host, const elf::Section& section,
                        const Blob& content) {
  std::vector<Range> objects;
  for (const elf::Symbol& symbol : symbols_of(host)) {
    if (symbol.section != section.index || !symbol.name.starts_with("_binary_") ||
        !symbol.name.ends_with("_start"))
      continue;
    const uint64_t start = std::min(symbol.address - section.address, content.bytes.size());
    const uint64_t size = device_elf_size(content.bytes.subspan(start));
    if (size > 0 && start % 4 != 0 && fits(start, size, content.bytes.size()))
      objects.push_back({start, start + size});
  }
  std::ranges::sort(objects, {}, &Range::begin);
  for (uint64_t end = 0; const Range& object : objects) {
    if (object.begin < std::exchange(end, object.end)) continue;
    finder.add_payload(part_of(content, content.bytes.subspan(object.begin, object.size())), "",
                       Vendor::other);
  }
}

void read_section(Finder& finder, const elf::Image& host, const elf::Section& section,
                  const Blob& file) {
  finder.place = {finder.place.member, std::string(section.name), is_for_device_code(section.name),
                  is_theads(section.name)};
  const Bytes rest = file.bytes.subspan(std::min(section.offset, file.bytes.size()));
  const Blob content = part_of(file, rest.first(std::min(section.size, rest.size())));
  if (finder.place.expected && section.size > rest.size())
    finder.report(rest, "the section runs past the end of the file");
  if (finder.place.is_thead) finder.note(kTheadNote);
  if (section.name.starts_with(kBundleMagic)) {
    add_bundle_entry(finder, section.name.substr(kBundleMagic.size()), content);
  } else if (section.name.starts_with(".ascend.kernel.")) {
    read_ascend_items(finder, content);
  } else {
    finder.scan(content);
    if (section.name == ".data") read_named_objects(finder, host, section, content);
  }
}

// The vendors' own sections come first, so that images have the numbers that their tools give.
void read_host(Finder& finder, const elf::Image& host, const Blob& file) {
  if (host.sections().empty()) return finder.scan(file);
  uint64_t left = file.bytes.size();
  for (const bool is_own : {true, false}) {
    for (const elf::Section& section : host.sections()) {
      const bool is_data = section.type == SHT_PROGBITS && !section.is_code() &&
                           !section.name.starts_with(".debug") && section.name != ".eh_frame";
      if (is_for_device_code(section.name) != is_own || !(is_own || is_data) ||
          section.type == SHT_NOBITS || left == 0)
        continue;
      // Sections that overlap must not multiply the work.
      left -= std::min(left, section.size < file.bytes.size() ? section.size : 0);
      read_section(finder, host, section, file);
    }
  }
}

// Returns the name of its format; empty if it has none.
std::string read_object(Finder& finder, Binary& binary, const Blob& content) {
  const size_t before = binary.images.size();
  finder.place = {finder.place.member};
  finder.begin_object();
  if (!as_text(content.bytes).starts_with(ELFMAG)) {
    finder.place.expected = true;
    if (starts_with_signature(content.bytes)) {
      finder.scan(content);
      return "fatbin";
    }
    // T-Head's container has no known signature of its own.
    const size_t errors = binary.errors.size();
    finder.place.is_thead = true;
    finder.scan(content);
    if (binary.images.size() == before) {
      binary.errors.resize(errors);
      return {};
    }
    finder.note(kTheadNote);
    return "fatbin";
  }
  const elf::Image host(finder.place.member.empty()
                            ? binary.path
                            : fmt::format("{}({})", binary.path, finder.place.member),
                        content);
  if (!host.damage().empty()) binary.errors.push_back(host.damage());
  const auto has_device_code = [](const elf::Section& section) {
    return is_for_device_code(section.name);
  };
  if (is_host_machine(host.machine()) || std::ranges::any_of(host.sections(), has_device_code)) {
    read_host(finder, host, content);
    name_sources(host, content.bytes.data() - binary.content.bytes.data(),
                 std::span(binary.images).subspan(before));
  } else {
    finder.add_payload(content, "", Vendor::other);
    binary.is_bare = finder.place.member.empty();
  }
  return format_name(host);
}

std::string member_name(std::string_view field, std::string_view long_names) {
  std::string_view name = trim(field);
  if (const auto offset = name.starts_with('/') ? parse_integer(name.substr(1)) : std::nullopt) {
    name = long_names.substr(std::min<size_t>(*offset, long_names.size()), 4096);
    name = name.substr(0, name.find('\n'));
  }
  return std::string(name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0)));
}

void read_archive(Finder& finder, Binary& binary) {
  std::string_view long_names;
  for (Cursor cursor(binary.content.bytes, 8); !cursor.at_end();) {
    const Bytes rest = binary.content.bytes.subspan(cursor.offset());
    const std::string_view header = as_text(cursor.bytes(60));
    const std::optional<int64_t> size =
        header.ends_with("`\n") ? parse_integer(trim(header.substr(48, 10))) : std::nullopt;
    finder.place = {};
    if (!size || static_cast<uint64_t>(*size) > cursor.remaining()) {
      finder.report(rest, "the archive is damaged or cut off");
      return finder.scan(part_of(binary.content, rest));
    }
    const Blob content = part_of(binary.content, cursor.bytes(*size));
    if (*size % 2 != 0 && !cursor.at_end()) cursor.skip(1);
    if (header.starts_with("// ")) long_names = as_text(content.bytes);
    if (header.starts_with("// ") || header.starts_with("/ ") || header.starts_with("/SYM64/"))
      continue;
    finder.place.member = member_name(header.substr(0, 16), long_names);
    try {
      read_object(finder, binary, content);
    } catch (const Error& error) {
      binary.errors.emplace_back(error.what());
    }
  }
}

}  // namespace

Binary read_binary(const std::string& path, Blob content, bool is_mapped) {
  Binary binary{.path = path, .content = std::move(content), .is_mapped = is_mapped};
  Finder finder(binary);
  const std::string_view text = as_text(binary.content.bytes);
  if (text.starts_with("!<thin>\n"))
    fail("{}: a thin archive holds only names; give its members instead", path);
  if (text.starts_with("!<arch>\n")) {
    binary.format = "archive";
    read_archive(finder, binary);
  } else {
    binary.format = read_object(finder, binary, binary.content);
  }
  if (binary.format.empty()) fail("{}: not an ELF file, an archive or a fat binary", path);
  std::array<size_t, 4> counts = {};
  for (Image& image : binary.images) image.index = ++counts[static_cast<size_t>(image.kind)];
  return binary;
}

}  // namespace sonde::fatbin
