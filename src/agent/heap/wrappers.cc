// A call that is not sampled ends in a tail call, and leaves no frame on the program's stack.
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "agent/heap/blocks.h"
#include "agent/heap/mappings.h"
#include "agent/heap/next_allocator.h"
#include "agent/heap/tracker.h"
#include "agent/system.h"
#include "agent/wrapping.h"

namespace sonde::agent::heap {
namespace {

void note_block(const void* block, size_t size, const std::optional<Charge>& earlier = {}) {
  const std::optional<Charge> charge = block != nullptr ? sample(size, earlier) : std::nullopt;
  if (!charge) return;
  add_block(block, *charge);
  checkpoint();
}

template <auto kFunction, typename... Arguments>
[[gnu::noinline]] void* allocate_slowly(size_t size, Arguments... arguments) {
  if (!find_next()) return allocate_early(size);
  void* const block = (next.*kFunction)(arguments...);
  note_block(block, size);
  return block;
}

// A thread skips nothing before `next` has been found.
template <auto kFunction, typename... Arguments>
void* allocate(size_t size, Arguments... arguments) {
  return skips(size) ? (next.*kFunction)(arguments...)
                     : allocate_slowly<kFunction>(size, arguments...);
}

void* move_early_block(const void* old, size_t size) {
  void* const block = allocate<&Allocator::malloc>(size, size);
  const size_t rest = std::end(early_memory) - static_cast<const char*>(old);
  return block != nullptr ? std::memmove(block, old, std::min(size, rest)) : nullptr;
}

// The old block leaves the table first: once it is free, another thread may get its address.
[[gnu::noinline]] void* reallocate_slowly(void* old, size_t size, bool is_skipped) {
  if (!find_next()) return allocate_early(size);
  const std::optional<Charge> earlier = remove_block(old);
  void* const block = next.realloc(old, size);
  if (earlier && block == nullptr && size != 0) add_block(old, *earlier);
  if (!is_skipped) note_block(block, size, earlier);
  return block;
}

void* reallocate(void* old, size_t size) {
  if (is_early(old)) [[unlikely]]
    return move_early_block(old, size);
  const bool is_skipped = skips(size);
  return is_skipped && !may_be_sampled(old) ? next.realloc(old, size)
                                            : reallocate_slowly(old, size, is_skipped);
}

[[gnu::noinline]] void free_slowly(void* block) {
  if (is_early(block) || !find_next()) return;
  if (remove_block(block)) checkpoint();
  next.free(block);
}

// Address space that is only reserved, and threads' stacks, are mostly never used.
bool is_for_use(int protection, int flags) {
  return (flags & MAP_ANONYMOUS) != 0 && (protection & PROT_WRITE) != 0 &&
         (flags & (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN)) == 0;
}

void note_mapping(const void* start, size_t size, const std::optional<Charge>& earlier = {}) {
  const std::optional<Charge> charge = skips(size) ? std::nullopt : sample(size, earlier);
  if (!charge) return;
  add_mapping(start, size, *charge);
  checkpoint();
}

// The result of a system call, as libc would return it.
long with_errno(long result) {
  constexpr long kHighestError = 4095;
  if (result >= 0 || result < -kHighestError) return result;
  errno = static_cast<int>(-result);
  return -1;
}

// An allocator maps memory while it starts, and must not be entered again by a lookup then.
void* map(void* wanted, size_t size, int protection, int flags, int fd, long offset,
          const void* caller) {
  if (!has_next)
    return reinterpret_cast<void*>(
        with_errno(sys(SYS_mmap, wanted, size, protection, flags, fd, offset)));
  void* const start = next.mmap(wanted, size, protection, flags, fd, offset);
  if (start == MAP_FAILED) return start;
  if ((flags & MAP_FIXED) != 0) remove_mappings(start, size);
  if (is_for_use(protection, flags) && !is_in_other_allocator(caller)) note_mapping(start, size);
  return start;
}

}  // namespace

SONDE_EXPORT void* malloc(size_t size) noexcept { return allocate<&Allocator::malloc>(size, size); }

SONDE_EXPORT void* calloc(size_t count, size_t each) noexcept {
  size_t size = 0;
  return allocate<&Allocator::calloc>(__builtin_mul_overflow(count, each, &size) ? SIZE_MAX : size,
                                      count, each);
}

SONDE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate<&Allocator::aligned_alloc>(size, alignment, size);
}

SONDE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate<&Allocator::memalign>(size, alignment, size);
}

SONDE_EXPORT void* valloc(size_t size) noexcept { return allocate<&Allocator::valloc>(size, size); }

SONDE_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  if (skips(size)) return next.posix_memalign(block, alignment, size);
  const int error = find_next() ? next.posix_memalign(block, alignment, size) : ENOMEM;
  if (error == 0) note_block(*block, size);
  return error;
}

SONDE_EXPORT void* realloc(void* old, size_t size) noexcept { return reallocate(old, size); }

SONDE_EXPORT void* reallocarray(void* old, size_t count, size_t each) noexcept {
  size_t size = 0;
  if (!__builtin_mul_overflow(count, each, &size)) return realloc(old, size);
  errno = ENOMEM;
  return nullptr;
}

SONDE_EXPORT void free(void* block) noexcept {
  if (may_be_sampled(block) || is_early(block) || !has_next.load(std::memory_order_acquire))
      [[unlikely]]
    return free_slowly(block);
  next.free(block);
}

SONDE_EXPORT void* mmap(void* wanted, size_t size, int protection, int flags, int fd,
                        off_t offset) noexcept {
  return map(wanted, size, protection, flags, fd, offset, __builtin_return_address(0));
}

SONDE_EXPORT void* mmap64(void* wanted, size_t size, int protection, int flags, int fd,
                          off64_t offset) noexcept {
  return map(wanted, size, protection, flags, fd, offset, __builtin_return_address(0));
}

SONDE_EXPORT int munmap(void* start, size_t size) noexcept {
  if (!has_next) return static_cast<int>(with_errno(sys(SYS_munmap, start, size)));
  if (remove_mappings(start, size)) checkpoint();
  return next.munmap(start, size);
}

// Only a mapping that was sampled is known to be anonymous.
SONDE_EXPORT void* mremap(void* old, size_t old_size, size_t size, int flags, ...) noexcept {
  va_list list;
  va_start(list, flags);
  void* const wanted = va_arg(list, void*);
  va_end(list);
  if (!has_next)
    return reinterpret_cast<void*>(with_errno(sys(SYS_mremap, old, old_size, size, flags, wanted)));
  const std::optional<Charge> earlier = remove_mappings(old, old_size);
  void* const start = next.mremap(old, old_size, size, flags, wanted);
  if (start == MAP_FAILED) {
    if (earlier) add_mapping(old, old_size, *earlier);
    return start;
  }
  if ((flags & MREMAP_FIXED) != 0) remove_mappings(start, size);
  if (earlier) note_mapping(start, size, earlier);
  return start;
}

}  // namespace sonde::agent::heap
