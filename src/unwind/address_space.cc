#include "unwind/address_space.h"

#include <optional>

#include "elf/identity.h"

namespace sonde::unwind {

bool describe_module(AddressSpace& space, uint64_t header, uint64_t code_start,
                     uint64_t code_offset, Module& module) {
  const auto file = space.peek<Elf64_Ehdr>(header);
  if (!as_text(file.e_ident).starts_with(ELFMAG) || file.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  const Bytes table = space.view(header + file.e_phoff, file.e_phnum * sizeof(Elf64_Phdr));
  module = {};
  bool has_bias = false;
  for (Cursor cursor(table); !cursor.at_end();) {
    const auto segment = cursor.read<Elf64_Phdr>();
    if (segment.p_type != PT_LOAD) continue;
    if (module.fingerprint == 0) module.start = segment.p_vaddr - segment.p_offset;
    module.fingerprint =
        elf::add_to_fingerprint(module.fingerprint, segment.p_vaddr, segment.p_memsz);
    module.end = segment.p_vaddr + segment.p_memsz;
    if (!has_bias && (segment.p_flags & PF_X) != 0 &&
        code_offset < segment.p_offset + segment.p_filesz) {
      module.bias = code_start - code_offset - (segment.p_vaddr - segment.p_offset);
      has_bias = true;
    }
  }
  module.start += module.bias;
  module.end += module.bias;
  for (Cursor cursor(table); !cursor.at_end();) {
    const auto segment = cursor.read<Elf64_Phdr>();
    const uint64_t address = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME && segment.p_memsz > 0) module.eh_frame_hdr = address;
    if (segment.p_type == PT_DYNAMIC) module.dynamic = address;
    if (segment.p_type == PT_NOTE && module.build_id.empty()) {
      const Bytes notes = space.view(address, segment.p_memsz);
      module.build_id = elf::find_build_id(notes, segment.p_align);
      if (!module.build_id.empty())
        module.build_id_address = address + (module.build_id.data() - notes.data());
    }
  }
  return has_bias && module.start <= code_start && code_start < module.end;
}

bool describe_module(AddressSpace& space, uint64_t header, Module& module) {
  const auto file = space.peek<Elf64_Ehdr>(header);
  if (!as_text(file.e_ident).starts_with(ELFMAG)) return false;
  std::optional<uint64_t> bias;
  for (Cursor cursor(space.view(header + file.e_phoff, file.e_phnum * sizeof(Elf64_Phdr)));
       !cursor.at_end();) {
    const auto segment = cursor.read<Elf64_Phdr>();
    if (segment.p_type != PT_LOAD) continue;
    if (!bias) bias = header - (segment.p_vaddr - segment.p_offset);
    if ((segment.p_flags & PF_X) != 0) {
      return describe_module(space, header, *bias + segment.p_vaddr, segment.p_offset, module);
    }
  }
  return false;
}

std::string_view AddressSpace::string_at(uint64_t address, uint64_t longest) {
  std::string_view text;
  while (text.size() < longest && text.find('\0') == text.npos) {
    const uint64_t to_next_page = align_down(address + text.size(), 4096) + 4096 - address;
    const Bytes more = view(address, std::min(to_next_page, longest));
    if (more.empty()) break;
    text = as_text(more);
  }
  return {text.data(), std::min(text.find('\0'), text.size())};
}

}  // namespace sonde::unwind
