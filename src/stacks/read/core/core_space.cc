#include "stacks/read/core/core_space.h"

#include <climits>

#include "base/text.h"
#include "stacks/resolve/identity.h"

namespace sonde::stacks {
namespace {

constexpr size_t kMostModules = 8192;

// Where a file's first byte is, before the bias is added.
uint64_t link_time_start(const elf::Image& image) {
  const auto first = std::ranges::find(image.segments(), PT_LOAD, &elf::Segment::type);
  return first == image.segments().end() ? 0 : first->address - first->offset;
}

}  // namespace

CoreSpace::CoreSpace(const elf::Image& core, const CoreNotes& notes, std::string executable,
                     Resolver& resolver)
    : notes_(notes),
      machine_(core.machine()),
      executable_(std::move(executable)),
      resolver_(resolver) {
  for (const elf::Segment& segment : core.segments()) {
    if (segment.type != PT_LOAD) continue;
    dumped_.push_back({segment.address, segment.address + segment.memory_size, core.stored(segment),
                       segment.flags});
  }
  std::ranges::sort(dumped_, {}, &Dumped::start);
  if (notes.files.empty()) {
    add_from_loader();
  } else {
    add_from_files();
  }
  if (const uint64_t vdso = notes.auxiliary_value(AT_SYSINFO_EHDR)) {
    add({.path = std::string(unwind::kVdso), .start = vdso, .end = vdso});
  }
  // Python's search follows the loader in looking at the program first.
  std::ranges::sort(modules_, {}, &unwind::Module::start);
}

void CoreSpace::add_from_files() {
  Process process{.mappings = notes_.files};
  process.add_modules_from_mappings();
  const int32_t program = process.module_at(notes_.auxiliary_value(AT_PHDR));
  if (program >= 0) {
    program_ = process.modules[program].path;
    process.modules[program].open_path = executable_;
  }
  for (Module& module : process.modules) {
    if (module.mappings[0].offset == 0) add(std::move(module));
  }
}

// Without a list of files, as from QEMU or for a process with very many mappings.
void CoreSpace::add_from_loader() {
  program_ = string_at(notes_.auxiliary_value(AT_EXECFN), PATH_MAX);
  if (program_.empty()) program_ = executable_;
  add_loaded(program_, std::nullopt);
  if (modules_.empty()) return;
  uint64_t debug = 0;
  for (uint64_t at = modules_[0].dynamic; at != 0 && peek(at) != DT_NULL; at += 16) {
    if (peek(at) == DT_DEBUG) debug = peek(at + 8);
  }
  // Each link_map is its bias, its name, its dynamic section and the next.
  uint64_t link = peek(peek(debug + 8) + 24);
  for (size_t count = 0; link != 0 && count < kMostModules; ++count, link = peek(link + 24)) {
    const std::string path(string_at(peek(link + 8), PATH_MAX));
    if (path.find('/') != std::string::npos) add_loaded(path, peek(link));
  }
}

// The program's own bias is not given, but follows from its entry point.
void CoreSpace::add_loaded(const std::string& path, std::optional<uint64_t> bias) {
  Module module{.path = path, .open_path = bias ? "" : executable_, .start = bias.value_or(0)};
  const ModuleFile* file = resolver_.find_file(module, machine_);
  if (file != nullptr && file->image() != nullptr) {
    const uint64_t entry = Cursor(file->image()->bytes()).read<Elf64_Ehdr>().e_entry;
    module.bias = bias.value_or(notes_.auxiliary_value(AT_ENTRY) - entry);
    module.start = *module.bias + link_time_start(*file->image());
  }
  module.end = module.start;
  if (module.start != 0) add(std::move(module));
}

void CoreSpace::add(Module source) {
  if (backings_.size() >= kMostModules || backings_.contains(source.start)) return;
  // The first page is dumped for the sake of this check.
  unwind::Module module{source.start, source.end};
  const bool is_dumped = !before(source.start + 1, 1).empty();
  if (is_dumped && !describe_module(*this, source.start, module)) return;
  if (is_dumped) {
    source.bias = module.bias;
    source.build_id = to_hex(module.build_id);
    source.fingerprint = module.fingerprint;
  }
  Backing& backing = backings_[source.start];
  backing.source = std::move(source);
  Module& own = backing.source;
  const ModuleFile* file = own.path == unwind::kVdso ? nullptr : resolver_.find_file(own, machine_);
  if (file != nullptr && file->image() != nullptr) {
    own.bias = load_bias(own, *file->image());
    backing.image = file->image();
    if (!is_dumped && !describe_module(*this, own.start, module)) return;
    if (module.eh_frame_hdr == 0) find_eh_frame_in_file(backing.image->path(), module);
  }
  module.path = own.path;
  module.deleted = own.deleted;
  modules_.push_back(module);
}

const CoreSpace::Backing* CoreSpace::backing_at(uint64_t address) const {
  const auto next = backings_.upper_bound(address);
  return next == backings_.begin() ? nullptr : &std::prev(next)->second;
}

const Module* CoreSpace::source_of(uint64_t start) const {
  const Backing* backing = backing_at(start);
  return backing != nullptr && backing->source.start == start ? &backing->source : nullptr;
}

Bytes CoreSpace::view(uint64_t address, uint64_t size) {
  const Dumped* dumped = unwind::find_covering<Dumped>(dumped_, address);
  if (dumped != nullptr) {
    const Bytes bytes = Cursor(dumped->bytes, address - dumped->start).bytes(size);
    // What was writable has changed since it was loaded.
    if (!bytes.empty() || (dumped->flags & PF_W) != 0) return bytes;
  }
  const Backing* backing = backing_at(address);
  if (backing == nullptr || backing->image == nullptr) return {};
  return Cursor(backing->image->at_address(address - *backing->source.bias)).bytes(size);
}

const unwind::Module* CoreSpace::module_at(uint64_t address) {
  return unwind::find_covering(modules(), address);
}

// gcore leaves unchanged mappings out altogether.
bool CoreSpace::is_executable(uint64_t address) {
  if (const Dumped* dumped = unwind::find_covering<Dumped>(dumped_, address)) {
    return (dumped->flags & PF_X) != 0;
  }
  return module_at(address) != nullptr;
}

std::vector<Mapping> CoreSpace::mappings() const {
  std::vector<Mapping> mappings;
  for (const Dumped& dumped : dumped_) {
    const Mapping* file = mapping_at(notes_.files, dumped.start);
    const int access = ((dumped.flags & PF_R) != 0 ? kRead : 0) |
                       ((dumped.flags & PF_W) != 0 ? kWrite : 0) |
                       ((dumped.flags & PF_X) != 0 ? kExecute : 0);
    mappings.push_back({{dumped.start, dumped.end},
                        std::nullopt,
                        static_cast<uint8_t>(access),
                        false,
                        file != nullptr ? file->path : ""});
  }
  return mappings;
}

Bytes CoreSpace::before(uint64_t address, uint64_t size) const {
  const Dumped* dumped = unwind::find_covering<Dumped>(dumped_, address - 1);
  if (dumped == nullptr) return {};
  const Bytes bytes = Cursor(dumped->bytes).bytes(address - dumped->start);
  return bytes.last(std::min(size, bytes.size()));
}

}  // namespace sonde::stacks
