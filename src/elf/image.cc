#include "elf/image.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "elf/identity.h"

namespace sonde::elf {
namespace {

Bytes clamped(Bytes file, uint64_t offset, uint64_t size) {
  if (offset >= file.size()) return {};
  return file.subspan(offset, std::min(size, file.size() - offset));
}

}  // namespace

ImagePtr Image::open(const std::string& path) {
  auto image = std::make_shared<Image>(path, map_file(path));
  image->is_mapped_ = true;
  return image;
}

Image::Image(std::string path, Blob content)
    : path_(std::move(path)), content_(std::move(content)) {
  if (!as_text(bytes()).starts_with(ELFMAG) || bytes().size() < EI_NIDENT) {
    fail("{}: not an ELF file", path_);
  }
  if (bytes()[EI_DATA] != ELFDATA2LSB)
    fail("{}: only little-endian ELF files are supported", path_);
  is_64_bit_ = bytes()[EI_CLASS] == ELFCLASS64;
  if (is_64_bit_) {
    read_tables<Elf64_Ehdr, Elf64_Shdr, Elf64_Phdr>();
  } else if (bytes()[EI_CLASS] == ELFCLASS32) {
    read_tables<Elf32_Ehdr, Elf32_Shdr, Elf32_Phdr>();
  } else {
    fail("{}: unknown ELF class {} at offset {}", path_, bytes()[EI_CLASS], EI_CLASS);
  }
  const auto at_zero = [](const Section& s) { return s.is_code() && s.address == 0; };
  const bool has_relocations = std::ranges::any_of(sections_, [](const Section& s) {
    return (s.type == SHT_REL || s.type == SHT_RELA) && s.name.ends_with(".debug_line");
  });
  const auto code_at_zero = std::ranges::count_if(sections_, at_zero);
  is_unlinked_ = type_ == ET_REL || code_at_zero > 1 ||
                 (code_at_zero == 1 && has_relocations && machine_ == EM_CUDA);
  if (is_unlinked_) place_sections();
}

template <typename Raw>
std::vector<Raw> Image::read_table(uint64_t offset, uint64_t count, uint64_t stride,
                                   const char* what) {
  if (offset == 0 || count == 0) return {};
  if (stride < sizeof(Raw) || count > bytes().size() ||
      !fits(offset, count * stride, bytes().size())) {
    damage_ = fmt::format("{}: the {} at offset {:#x} are damaged or cut off", path_, what, offset);
    return {};
  }
  std::vector<Raw> table(count);
  for (uint64_t i = 0; i < count; ++i) table[i] = Cursor(bytes(), offset + i * stride).read<Raw>();
  return table;
}

template <typename Header, typename SectionHeader, typename SegmentHeader>
void Image::read_tables() {
  Cursor cursor(bytes());
  const auto header = cursor.read<Header>();
  if (!cursor.ok()) fail("{}: cut off inside the ELF header", path_);
  type_ = header.e_type;
  machine_ = header.e_machine;

  // Counts that overflow the header's 16 bits are kept in section 0.
  SectionHeader first = {};
  if (header.e_shoff != 0) first = Cursor(bytes(), header.e_shoff).read<SectionHeader>();
  const uint64_t section_count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const uint64_t segment_count = header.e_phnum != PN_XNUM ? header.e_phnum : first.sh_info;
  const uint32_t names_index = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;

  for (const auto& raw : read_table<SegmentHeader>(header.e_phoff, segment_count,
                                                   header.e_phentsize, "program headers")) {
    segments_.push_back({raw.p_type, raw.p_flags, raw.p_offset, raw.p_vaddr, raw.p_filesz,
                         raw.p_memsz, raw.p_align});
  }
  const auto table = read_table<SectionHeader>(header.e_shoff, section_count, header.e_shentsize,
                                               "section headers");
  Bytes names;
  if (names_index < table.size()) {
    names = clamped(bytes(), table[names_index].sh_offset, table[names_index].sh_size);
  }
  for (const auto& raw : table) {
    sections_.push_back({Cursor(names, raw.sh_name).string(),
                         static_cast<uint32_t>(sections_.size()), raw.sh_type, raw.sh_flags,
                         raw.sh_addr, raw.sh_offset, raw.sh_size, raw.sh_link, raw.sh_info,
                         raw.sh_addralign, raw.sh_entsize});
  }
}

void Image::place_sections() {
  uint64_t next = 0;
  for (const bool code : {true, false}) {
    for (Section& section : sections_) {
      if (section.is_code() != code || (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == 0) continue;
      if (std::has_single_bit(section.alignment)) next = align_up(next, section.alignment);
      section.address = next;
      next += section.size;
    }
  }
}

const Section* Image::find_section(std::string_view name) const {
  // Type units come in sections of the same name, in groups and before the main one.
  const Section* found = nullptr;
  for (const Section& section : sections_) {
    if (section.name != name || section.type == SHT_NOBITS || section.size == 0) continue;
    if (found == nullptr || (section.flags & SHF_GROUP) == 0) found = &section;
  }
  return found;
}

const Section* Image::find_section_of_type(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Section::type);
  return found == sections_.end() ? nullptr : &*found;
}

Blob Image::stored(const Section& section) const {
  if (section.type == SHT_NOBITS) return {};
  if (!fits(section.offset, section.size, bytes().size())) {
    fail("{}: section {} at offset {:#x} runs past the end of the file", path_, section.name,
         section.offset);
  }
  return {bytes().subspan(section.offset, section.size), content_.owner};
}

Bytes Image::stored(const Segment& segment) const {
  return clamped(bytes(), segment.offset, segment.file_size);
}

Bytes Image::at_address(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && address - segment.address < segment.file_size) {
      return clamped(stored(segment), address - segment.address, segment.file_size);
    }
  }
  return {};
}

void Image::release(Bytes stored) const {
  if (is_mapped_) release_pages(stored);
}

template <typename Raw>
std::vector<Symbol> Image::read_symbols(const Section& table) const {
  if (table.link >= sections_.size()) fail("{}: {} has no string table", path_, table.name);
  const Bytes names = stored(sections_[table.link]).bytes;
  const Section* extension = find_section_of_type(SHT_SYMTAB_SHNDX);
  Cursor wide_indexes(extension != nullptr ? stored(*extension).bytes : Bytes{});
  Cursor cursor(stored(table).bytes);
  std::vector<Symbol> symbols(cursor.remaining() / sizeof(Raw));
  for (Symbol& symbol : symbols) {
    const auto raw = cursor.read<Raw>();
    const uint32_t wide_index = wide_indexes.u32();
    uint32_t section = raw.st_shndx < SHN_LORESERVE ? raw.st_shndx : 0;
    if (raw.st_shndx == SHN_XINDEX) section = wide_index;
    if (section >= sections_.size()) section = 0;
    symbol = {Cursor(names, raw.st_name).string(),
              raw.st_value + (is_unlinked_ ? sections_[section].address : 0),
              raw.st_size,
              section,
              static_cast<uint8_t>(ELF64_ST_TYPE(raw.st_info)),
              static_cast<uint8_t>(ELF64_ST_BIND(raw.st_info)),
              raw.st_other};
    // The low bit of an ARM function's address marks Thumb code.
    if (machine_ == EM_ARM && symbol.type == STT_FUNC) symbol.address &= ~uint64_t{1};
  }
  return symbols;
}

std::vector<Symbol> Image::symbols(const Section& table) const {
  return is_64_bit_ ? read_symbols<Elf64_Sym>(table) : read_symbols<Elf32_Sym>(table);
}

std::string Image::build_id() const {
  for (const Section& section : sections_) {
    if (section.type != SHT_NOTE) continue;
    const Bytes id =
        find_build_id(clamped(bytes(), section.offset, section.size), section.alignment);
    if (!id.empty()) return to_hex(id);
  }
  for (const Segment& segment : segments_) {
    if (segment.type != PT_NOTE) continue;
    const Bytes id = find_build_id(stored(segment), segment.alignment);
    if (!id.empty()) return to_hex(id);
  }
  return {};
}

uint64_t Image::fingerprint() const {
  uint64_t fingerprint = 0;
  for (const Segment& segment : segments_) {
    if (segment.type != PT_LOAD) continue;
    fingerprint = add_to_fingerprint(fingerprint, segment.address, segment.memory_size);
  }
  return fingerprint;
}

std::string machine_name(uint16_t machine) {
  if (machine == EM_X86_64) return "x86-64";
  if (machine == EM_AARCH64) return "AArch64";
  return fmt::format("machine {}", machine);
}

}  // namespace sonde::elf
