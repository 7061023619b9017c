#include "unwind/dynamic_symbols.h"

#include <algorithm>

namespace sonde::unwind {
namespace {

constexpr uint64_t kMostSymbols = uint64_t{1} << 22;
constexpr uint64_t kLongestName = 4096;

}  // namespace

DynamicSymbols::DynamicSymbols(AddressSpace& space, const Module& module)
    : space_(space), bias_(module.bias) {
  constexpr uint64_t kMostEntries = 4096;
  for (uint64_t i = 0; module.dynamic != 0 && i < kMostEntries; ++i) {
    const auto entry = space.peek<Elf64_Dyn>(module.dynamic + i * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_NULL) break;
    // The loader relocates these in place, unless the section is read-only.
    const uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < module.start ? bias_ : 0);
    if (entry.d_tag == DT_SYMTAB) table_ = address;
    if (entry.d_tag == DT_STRTAB) names_ = address;
    if (entry.d_tag == DT_STRSZ) names_size_ = entry.d_un.d_val;
    if (entry.d_tag == DT_HASH) plain_hash_ = address;
    if (entry.d_tag == DT_GNU_HASH && space.read(address, hash_)) {
      buckets_ = address + sizeof hash_ + uint64_t{8} * hash_.filter_words;
    }
  }
}

uint64_t DynamicSymbols::bucket(uint32_t number) const {
  return space_.peek<uint32_t>(buckets_ + uint64_t{4} * number);
}

// A symbol's hash, with the lowest bit set at the end of its chain or of readable memory.
uint32_t DynamicSymbols::chain(uint64_t index) const {
  uint32_t hash = 0;
  const uint64_t address = buckets_ + 4 * (hash_.bucket_count + index - hash_.first_symbol);
  return index < kMostSymbols && space_.read(address, hash) ? hash : 1;
}

uint64_t DynamicSymbols::count() const {
  if (hash_.bucket_count == 0 || hash_.bucket_count > kMostSymbols) {
    return std::min<uint64_t>(space_.peek<uint32_t>(plain_hash_ + 4), kMostSymbols);
  }
  uint64_t last = 0;
  for (uint32_t number = hash_.bucket_count; number > 0 && last == 0;) last = bucket(--number);
  while (last != 0 && (chain(last) & 1) == 0) ++last;
  return std::min(last + 1, kMostSymbols);
}

DynamicSymbols::Symbol DynamicSymbols::at(uint64_t index) const {
  const auto raw = space_.peek<Elf64_Sym>(table_ + index * sizeof(Elf64_Sym));
  if (raw.st_shndx == SHN_UNDEF || raw.st_name >= names_size_) return {};
  Cursor name(space_.view(names_ + raw.st_name, std::min(names_size_ - raw.st_name, kLongestName)));
  return {bias_ + raw.st_value, raw.st_size, name.string()};
}

DynamicSymbols::Symbol DynamicSymbols::find(std::string_view name) const {
  if (hash_.bucket_count == 0) {
    for (uint64_t index = count(); index-- > 0;) {
      if (const Symbol symbol = at(index); symbol.name == name) return symbol;
    }
    return {};
  }
  uint32_t hash = 5381;
  for (const uint8_t byte : as_bytes(name)) hash = hash * 33 + byte;
  for (uint64_t index = bucket(hash % hash_.bucket_count); index != 0; ++index) {
    const uint32_t other = chain(index);
    if ((other | 1) == (hash | 1) && at(index).name == name) return at(index);
    if ((other & 1) != 0) break;
  }
  return {};
}

DynamicSymbols::Symbol DynamicSymbols::function_at(uint64_t address) const {
  for (uint64_t index = count(); index-- > 0;) {
    const auto raw = space_.peek<Elf64_Sym>(table_ + index * sizeof(Elf64_Sym));
    if (ELF64_ST_TYPE(raw.st_info) == STT_FUNC && address - bias_ - raw.st_value < raw.st_size) {
      return at(index);
    }
  }
  return {};
}

}  // namespace sonde::unwind
