#include "agent/comm/modules.h"

#include <link.h>

#include <algorithm>
#include <cstring>

namespace sonde::agent::comm {
namespace {

std::span<const uint8_t> build_id_in(const uint8_t* notes, size_t size) {
  const auto padded = [](size_t length) { return (length + 3) / 4 * 4; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const size_t content = at + sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && content + note.n_descsz <= size)
      return {notes + content, note.n_descsz};
    at = content + padded(note.n_descsz);
  }
  return {};
}

Module describe(const dl_phdr_info& info) {
  Module module{info.dlpi_name, ~uintptr_t{0}, 0, info.dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && module.build_id.empty())
      module.build_id = build_id_in(reinterpret_cast<const uint8_t*>(start), segment.p_memsz);
    if (segment.p_type == PT_GNU_EH_FRAME) module.eh_frame = start;
    if (segment.p_type != PT_LOAD) continue;
    module.start = std::min(module.start, start);
    module.end = std::max<uintptr_t>(module.end, start + segment.p_memsz);
  }
  return module;
}

template <typename Matches>
Module find_module(Matches matches) {
  struct Search {
    Matches& matches;
    Module found;
  } search{matches, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& own = *static_cast<Search*>(data);
        if (const Module module = describe(*info); own.matches(module)) own.found = module;
        return own.found ? 1 : 0;
      },
      &search);
  return search.found;
}

}  // namespace

Module module_at(uintptr_t address) {
  return find_module(
      [&](const Module& module) { return address >= module.start && address < module.end; });
}

Module nth_module(size_t number) {
  return find_module([&](const Module&) { return number-- == 0; });
}

#if !__GLIBC_PREREQ(2, 35)
// The compiler's unwinder was built for a newer glibc, and asks it for a module's unwind tables.
struct FoundObject {
  uint64_t flags;
  uintptr_t start;
  uintptr_t end;
  void* link_map;
  uintptr_t eh_frame;
};

extern "C" int _dl_find_object(void* address, FoundObject* found) {
  const Module module = module_at(reinterpret_cast<uintptr_t>(address));
  *found = {0, module.start, module.end, nullptr, module.eh_frame};
  return module ? 0 : -1;
}
#endif

}  // namespace sonde::agent::comm
