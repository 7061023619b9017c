#include "agent/heap/next_allocator.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <span>

namespace sonde::agent::heap {
namespace {

bool is_other = false;
uint64_t other_start = 0;
uint64_t other_size = 0;

template <typename Function>
void look_up(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int note_allocators_code(dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const uint64_t start = module->dlpi_addr + segment.p_vaddr;
    if (segment.p_type != PT_LOAD ||
        reinterpret_cast<uint64_t>(next.malloc) - start >= segment.p_memsz)
      continue;
    other_start = start;
    other_size = segment.p_memsz;
  }
  return 0;
}

const void* module_of(const void* address) {
  Dl_info info = {};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

// One that is linked into the program comes before the wrappers, and any other after them.
[[gnu::constructor]] void identify_allocator() {
  if (!find_next()) return;
  const bool is_next_other = module_of(reinterpret_cast<void*>(next.malloc)) !=
                             module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
  if (is_next_other) dl_iterate_phdr(note_allocators_code, nullptr);
  // A program that is not position-independent may have a stub for a function that it only uses.
  Dl_info info = {};
  void* symbol = nullptr;
  dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &info, &symbol, RTLD_DL_SYMENT);
  const bool is_defined = symbol != nullptr && static_cast<ElfW(Sym)*>(symbol)->st_shndx != 0;
  is_other = is_next_other || (is_defined && info.dli_fbase != module_of(&is_other));
}

}  // namespace

// The first call comes before any second thread, since starting one allocates.
bool look_up_next() {
  static constinit std::atomic<bool> has_begun;
  if (has_begun.exchange(true)) return false;
  look_up(next.malloc, "malloc");
  look_up(next.calloc, "calloc");
  look_up(next.realloc, "realloc");
  look_up(next.free, "free");
  look_up(next.posix_memalign, "posix_memalign");
  look_up(next.aligned_alloc, "aligned_alloc");
  look_up(next.memalign, "memalign");
  look_up(next.valloc, "valloc");
  look_up(next.mmap, "mmap");
  look_up(next.munmap, "munmap");
  look_up(next.mremap, "mremap");
  return has_next = true;
}

void* allocate_early(size_t size) {
  static constinit std::atomic<size_t> used;
  if (size >= kEarlySize) return nullptr;
  const size_t start = used.fetch_add(size / 16 * 16 + 16);
  return start + size < kEarlySize ? &early_memory[start] : nullptr;
}

bool has_other_allocator() { return is_other; }

bool is_in_other_allocator(const void* code) {
  return reinterpret_cast<uint64_t>(code) - other_start < other_size;
}

}  // namespace sonde::agent::heap
