// What the unwinder sees of a process: its own, a stopped one or a core dump.
//
// Everything in this folder is signal-safe: it does not allocate, lock, throw or call libc.
#pragma once

#include <algorithm>

#include "base/cursor.h"

namespace sonde::unwind {

// A loaded ELF file. Addresses are those of the process, and 0 where there is no such thing.
struct Module {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;
  uint64_t fingerprint = 0;
  uint64_t dynamic = 0;
  uint64_t eh_frame_hdr = 0;
  uint64_t eh_frame = 0;  // Needed only without a header.
  uint64_t eh_frame_size = 0;
  Bytes build_id;
  uint64_t build_id_address = 0;
  std::string_view path;  // NUL-terminated.
  bool deleted = false;
};

constexpr std::string_view kVdso = "[vdso]";

// The item among ascending ones whose `start` and `end` enclose `address`, or null.
template <typename Item>
const Item* find_covering(std::span<const Item> sorted, uint64_t address) {
  const auto found = std::partition_point(sorted.begin(), sorted.end(),
                                          [&](const Item& item) { return item.start <= address; });
  return found != sorted.begin() && address < found[-1].end ? &found[-1] : nullptr;
}

class AddressSpace {
 public:
  // The bytes at an address, or none unless all can be read. They stay valid while this lives.
  virtual Bytes view(uint64_t address, uint64_t size) = 0;

  // Null outside every module.
  virtual const Module* module_at(uint64_t address) = 0;

  virtual bool is_executable(uint64_t address) = 0;

  // False for what is not mapped, and for devices and files other than modules: reading those may
  // block, or have effects.
  virtual bool is_plain_memory(uint64_t address) { return !view(address, 1).empty(); }

  // For memory that another thread may be unmapping.
  virtual bool copy(uint64_t address, std::span<uint8_t> bytes) {
    const Bytes found = view(address, bytes.size());
    std::ranges::copy(found, bytes.begin());
    return !found.empty();
  }

  // Without its NUL, and cut at `longest` bytes or where memory ends.
  std::string_view string_at(uint64_t address, uint64_t longest);

  template <typename T>
  bool read(uint64_t address, T& value) {
    Cursor cursor(view_small(address, sizeof value));
    value = cursor.read<T>();
    return cursor.ok();
  }

  // 0 if it cannot be read.
  template <typename T = uint64_t>
  T peek(uint64_t address) {
    return Cursor(view_small(address, sizeof(T))).read<T>();
  }

  static constexpr size_t kOwnPages = 2048;

 protected:
  ~AddressSpace() = default;

  // If set: numbers of this process's readable pages, each at its remainder by kOwnPages. A word in
  // one is read with no call.
  const uint64_t* own_pages_ = nullptr;

 private:
  [[gnu::always_inline]] Bytes view_small(uint64_t address, uint64_t size) {
    constexpr uint64_t kPage = 4096;
    const uint64_t page = address / kPage;
    if (own_pages_ != nullptr && page != 0 && own_pages_[page % kOwnPages] == page &&
        address % kPage + size <= kPage)
      return {reinterpret_cast<const uint8_t*>(address), size};
    return view(address, size);
  }
};

// Fills in the module that has code at `code_start`, mapped from `code_offset` of its file.
// `header` is any mapping of that file's first page: with lld there are several, so it need not be
// where the module starts. False if there are no ELF headers.
bool describe_module(AddressSpace& space, uint64_t header, uint64_t code_start,
                     uint64_t code_offset, Module& module);

// The same where the module is known to start at `header`.
bool describe_module(AddressSpace& space, uint64_t header, Module& module);

}  // namespace sonde::unwind
