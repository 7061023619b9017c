#include "agent/own_space.h"

#include "agent/files.h"

namespace sonde::agent {
namespace {

constexpr uint64_t kSmallestPage = 4096;

struct CodeRange {
  uint64_t start;
  uint64_t end;
};

std::array<unwind::Module, 8192> module_table;
std::array<CodeRange, 65536> code_table;
std::array<char, size_t{2} << 20> path_pool;
std::array<char, 16384> line_buffer;

// Static programs have no .eh_frame_hdr, and section headers are not mapped.
void find_eh_frame_in_file(unwind::Module& module) {
  const File file(module.path.data());
  Elf64_Ehdr header = {};
  Elf64_Shdr names = {};
  if (module.deleted || !file.read_at(0, header) ||
      !file.read_at(header.e_shoff + header.e_shstrndx * sizeof names, names)) {
    return;
  }
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr section = {};
    std::array<char, sizeof ".eh_frame"> name = {};
    if (file.read_at(header.e_shoff + i * sizeof section, section) &&
        file.read_at(names.sh_offset + section.sh_name, name) &&
        name == std::to_array(".eh_frame")) {
      module.eh_frame = module.bias + section.sh_addr;
      module.eh_frame_size = section.sh_size;
    }
  }
}

}  // namespace

// The kernel copies a signal set before it looks at `how`, so the error tells whether it could.
// Unlike a look at the maps, this also catches the pages of a truncated file.
bool is_readable(uint64_t address) {
  return address >= kSmallestPage &&
         sys(SYS_rt_sigprocmask, -1, align_down(address, 8), nullptr, 8) == -EINVAL;
}

OwnSpace::OwnSpace() {
  const auto read_maps = [this](const char* path) {
    File(path).for_each_line(line_buffer, [this](std::string_view text) {
      if (MapsLine line; parse_maps_line(text, line)) add_mapping(line);
    });
  };
  read_maps("/proc/self/maps");
  // That one is empty once the main thread has exited, but it is the one that QEMU emulates.
  if (code_count_ == 0) read_maps("/proc/thread-self/maps");
}

void OwnSpace::add_mapping(const MapsLine& line) {
  const uint32_t name = record::checksum(as_bytes(line.path));
  const bool is_named = line.path.starts_with('/') || line.path == unwind::kVdso;
  if (is_named && line.offset == 0) {
    head_start_ = line.start;
    head_name_ = name;
  }
  if ((line.access & kExecute) == 0) return;
  if (code_count_ < code_table.size()) code_table[code_count_++] = {line.start, line.end};
  if (is_named && name == head_name_ && module_at(line.start) == nullptr) add_module(line);
}

void OwnSpace::add_module(const MapsLine& line) {
  if (module_count_ == module_table.size() || path_bytes_ + line.path.size() >= path_pool.size()) {
    ++modules_left_out_;
    return;
  }
  unwind::Module& module = module_table[module_count_++];
  module = {};
  // A library that was overwritten in place has lost its pages, but its name still helps.
  if (!describe_module(*this, head_start_, line.start, line.offset, module)) {
    module = {head_start_, line.end};
  }
  module.path = {&path_pool[path_bytes_], line.path.size()};
  module.deleted = line.deleted;
  *std::copy(line.path.begin(), line.path.end(), &path_pool[path_bytes_]) = '\0';
  path_bytes_ += line.path.size() + 1;
  if (module.eh_frame_hdr == 0 && module.fingerprint != 0) find_eh_frame_in_file(module);
}

bool OwnSpace::is_page_readable(uint64_t page) {
  if (page == 0) return false;
  uint64_t& slot = readable_pages_[page % readable_pages_.size()];
  if (slot == page) return true;
  if (!is_readable(page * kSmallestPage)) return false;
  slot = page;
  return true;
}

Bytes OwnSpace::view(uint64_t address, uint64_t size) {
  if (size == 0 || address + size < address) return {};
  for (uint64_t page = address / kSmallestPage; page <= (address + size - 1) / kSmallestPage;
       ++page) {
    if (!is_page_readable(page)) return {};
  }
  return {reinterpret_cast<const uint8_t*>(address), size};
}

std::span<const unwind::Module> OwnSpace::modules() const {
  return {module_table.data(), module_count_};
}

const unwind::Module* OwnSpace::module_at(uint64_t address) {
  return unwind::find_covering(modules(), address);
}

bool OwnSpace::is_executable(uint64_t address) {
  return unwind::find_covering<CodeRange>({code_table.data(), code_count_}, address) != nullptr;
}

}  // namespace sonde::agent
