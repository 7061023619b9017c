// A module's exported symbols, read from memory, so that they serve where its file does not.
#pragma once

#include <elf.h>

#include "unwind/address_space.h"

namespace sonde::unwind {

class DynamicSymbols {
 public:
  struct Symbol {
    uint64_t address = 0;  // 0 if there is none.
    uint64_t size = 0;
    std::string_view name;  // NUL-terminated.
  };

  DynamicSymbols(AddressSpace& space, const Module& module);

  Symbol find(std::string_view name) const;
  Symbol function_at(uint64_t address) const;

 private:
  struct GnuHash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  };

  uint64_t bucket(uint32_t number) const;
  uint32_t chain(uint64_t index) const;
  uint64_t count() const;
  Symbol at(uint64_t index) const;

  AddressSpace& space_;
  uint64_t bias_;
  uint64_t table_ = 0;
  uint64_t names_ = 0;
  uint64_t names_size_ = 0;
  uint64_t plain_hash_ = 0;
  uint64_t buckets_ = 0;
  GnuHash hash_ = {};
};

}  // namespace sonde::unwind
