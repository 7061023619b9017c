#include "agent/own_space.h"

#include <utility>

namespace sonde::agent {
namespace {

constexpr uint64_t kSmallestPage = 4096;

constinit OwnSpace::Tables capture_tables;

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

OwnSpace::OwnSpace() : OwnSpace(capture_tables, {}) {}

OwnSpace::OwnSpace(Tables& tables, std::span<uint8_t> copies) : tables_(tables), copies_(copies) {
  // A process that has changed its user may not open this.
  if (!copies.empty() && memory_.emplace("/proc/thread-self/mem").fd() < 0) memory_.reset();
  const auto read_maps = [this](const char* path) {
    File(path).for_each_line(tables_.line, [this](std::string_view text) {
      if (MapsLine line; parse_maps_line(text, line)) add_mapping(line);
    });
  };
  read_maps("/proc/self/maps");
  // That one is empty once the main thread has exited, but it is the one that QEMU emulates.
  if (code_count_ == 0 && anonymous_count_ == 0) read_maps("/proc/thread-self/maps");
}

void OwnSpace::add_mapping(const MapsLine& line) {
  const uint32_t name = record::checksum(as_bytes(line.path));
  const bool is_named = line.path.starts_with('/') || line.path == unwind::kVdso;
  if (is_named && line.offset == 0) {
    head_start_ = line.start;
    head_name_ = name;
  }
  if (is_anonymous_data(line.access, line.path) && anonymous_count_ < tables_.anonymous.size())
    tables_.anonymous[anonymous_count_++] = {line.start, line.end};
  if ((line.access & kExecute) == 0) return;
  if (code_count_ < tables_.code.size()) tables_.code[code_count_++] = {line.start, line.end};
  if (is_named && name == head_name_ && module_at(line.start) == nullptr) add_module(line);
}

void OwnSpace::add_module(const MapsLine& line) {
  if (module_count_ == tables_.modules.size() ||
      path_bytes_ + line.path.size() >= tables_.paths.size()) {
    ++modules_left_out_;
    return;
  }
  unwind::Module& module = tables_.modules[module_count_++];
  module = {};
  // A library that was overwritten in place has lost its pages, but its name still helps.
  if (!describe_module(*this, head_start_, line.start, line.offset, module)) {
    module = {head_start_, line.end};
  }
  module.path = {&tables_.paths[path_bytes_], line.path.size()};
  module.deleted = line.deleted;
  *std::copy(line.path.begin(), line.path.end(), &tables_.paths[path_bytes_]) = '\0';
  path_bytes_ += line.path.size() + 1;
  if (module.eh_frame_hdr == 0 && module.fingerprint != 0) find_eh_frame_in_file(module);
}

Bytes OwnSpace::view(uint64_t address, uint64_t size) {
  if (!memory_ || copies_.data() == nullptr) return pages_.view(address, size);
  if (size > copies_.size() ||
      sys(SYS_pread64, memory_->fd(), copies_.data(), size, address) != static_cast<long>(size))
    return {};
  return std::exchange(copies_, copies_.subspan(size)).first(size);
}

bool OwnSpace::is_plain_memory(uint64_t address) {
  return unwind::find_covering<CodeRange>({tables_.anonymous.data(), anonymous_count_}, address) !=
             nullptr ||
         module_at(address) != nullptr;
}

bool OwnSpace::copy(uint64_t address, std::span<uint8_t> bytes) {
  if (!memory_) memory_.emplace("/proc/thread-self/mem");
  if (memory_->fd() < 0) return AddressSpace::copy(address, bytes);
  return sys(SYS_pread64, memory_->fd(), bytes.data(), bytes.size(), address) == std::ssize(bytes);
}

std::span<const unwind::Module> OwnSpace::modules() const {
  return {tables_.modules.data(), module_count_};
}

const unwind::Module* OwnSpace::module_at(uint64_t address) {
  return unwind::find_covering(modules(), address);
}

const OwnSpace::CodeRange* OwnSpace::code_at(uint64_t address) const {
  return unwind::find_covering<CodeRange>({tables_.code.data(), code_count_}, address);
}

}  // namespace sonde::agent
