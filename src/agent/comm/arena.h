// This rank's record. Like the tracing libraries, this folder may lock and allocate, and needs only
// libc. All of it but the thread's own state is used under the recorder's lock.
#pragma once

#include <new>

#include "agent/comm/mapped_file.h"
#include "record/comm.h"

namespace sonde::agent::comm {

namespace format = record::comm;

inline uint64_t ticks() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  uint64_t value = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(value));
  return value;
#endif
}

class Arena {
 public:
  // False if there is no run folder, or no room in it.
  bool open(int32_t rank, int32_t size);

  format::Header& header() const { return *reinterpret_cast<format::Header*>(base_); }

  // Null once the record or the disk is full.
  template <typename T>
  T* add(size_t tail = 0) {
    const size_t size = (sizeof(T) + tail + 7) / 8 * 8;
    void* place = take(size);
    if (place == nullptr) return nullptr;
    T* block = new (place) T;
    block->size = size;
    block->type = T::kType;
    return block;
  }

  template <typename T>
  T* at(uint32_t offset) const {
    return offset == 0 ? nullptr : reinterpret_cast<T*>(base_ + offset);
  }
  uint32_t offset_of(const void* block) const {
    return block == nullptr ? 0 : static_cast<const char*>(block) - base_;
  }

  // Keeps the conversion of ticks exact, at ever longer intervals.
  void note_time(uint64_t now) {
    if (now - header().latest.ticks > interval_) read_clocks();
  }

 private:
  [[gnu::noinline, gnu::cold]] void* take(size_t size);
  [[gnu::noinline, gnu::cold]] void read_clocks();

  char* base_ = nullptr;
  MappedFile file_;
  uint64_t interval_ = 0;
};

inline Arena arena;  // Of the MPI calls.

}  // namespace sonde::agent::comm
