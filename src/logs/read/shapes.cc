#include "logs/read/shapes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace sonde::logs {
namespace {

constexpr size_t kBlock = 64;
using Lanes = int8_t __attribute__((vector_size(16)));

// One bit for each lane that is all ones.
uint64_t bits_of(Lanes lanes) {
#ifdef __x86_64__
  return static_cast<uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#else
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(lanes);
  const auto gather = [](uint64_t half) {
    return ((half & 0x8040201008040201) * 0x0101010101010101) >> 56;
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// One bit for each byte of a block. Bytes outside ASCII are letters.
struct Classes {
  uint64_t letters = 0;
  uint64_t digits = 0;
};

Classes classify(const char* block) {
  Classes classes;
#pragma GCC unroll 4
  for (size_t at = 0; at < kBlock; at += sizeof(Lanes)) {
    Lanes bytes;
    std::memcpy(&bytes, block + at, sizeof bytes);
    const Lanes lower = bytes | 0x20;
    classes.letters |= bits_of(((lower >= 'a') & (lower <= 'z')) | (bytes < 0)) << at;
    classes.digits |= bits_of((bytes >= '0') & (bytes <= '9')) << at;
  }
  return classes;
}

uint64_t mix(uint64_t hash, uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
}

// `text` can be read for kBlock + 8 bytes past `size`.
uint64_t hash_words(const char* text, size_t size) {
  uint64_t hash = 0;
  for (size_t at = 0; at < size;) {
    auto [letters, digits] = classify(text + at);
    size_t used = size - at;
    if (used >= kBlock) {
      // A word that the block cuts is left to the next.
      const int tail = std::countl_one(letters | digits);
      used = tail == kBlock ? kBlock : kBlock - tail;
    }
    const uint64_t inside = used == kBlock ? ~uint64_t{0} : (uint64_t{1} << used) - 1;
    letters &= inside;
    digits &= inside;
    for (uint64_t starts = letters & ~((letters | digits) << 1); starts != 0;
         starts &= starts - 1) {
      const int start = std::countr_zero(starts);
      const int length = std::countr_one(letters >> start);
      if (((digits >> start >> 1 >> (length - 1)) & 1) != 0) continue;
      uint64_t word = 0;
      std::memcpy(&word, text + at + start, sizeof word);
      hash = mix(hash, (word << (64 - 8 * std::min(length, 8))) + length);
    }
    at += used;
  }
  return hash;
}

}  // namespace

uint64_t shape_of(std::string_view line) {
  constexpr size_t kLongest = 1024;
  std::array<char, kLongest + kBlock + 8> padded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const size_t size = line.copy(padded.data(), kLongest);
  std::memset(&padded[size], 0, kBlock + 8);
  const uint64_t words = hash_words(padded.data(), size);
  if (words != 0) return words | 1;
  // Blank lines, borders and rows of numbers.
  const size_t last = line.find_last_not_of(' ');
  const bool is_numeric = last != std::string_view::npos && line[last] >= '0' && line[last] <= '9';
  return mix(1, (is_numeric ? 2 : 0) + (size >= 20 ? 1 : 0)) | 1;
}

Shape& ShapeTable::add(uint64_t hash) {
  constexpr size_t kMostSlots = size_t{1} << 17;
  if (2 * ++size_ > slots_.size()) {
    const bool is_full = slots_.size() == kMostSlots;
    const std::vector<Shape> old =
        std::exchange(slots_, std::vector<Shape>(is_full ? kMostSlots : 2 * slots_.size()));
    size_ = 1;
    for (const Shape& shape : old) {
      const bool is_kept =
          !is_full || ((shape.count > 1 || shape.opens != 0) && 4 * size_ < kMostSlots);
      if (shape.hash == 0 || !is_kept) continue;
      slots_[slot_of(shape.hash)] = shape;
      ++size_;
    }
  }
  return slots_[slot_of(hash)] = {hash};
}

}  // namespace sonde::logs
