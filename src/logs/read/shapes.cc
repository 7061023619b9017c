#include "logs/read/shapes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace sonde::logs {
namespace {

constexpr size_t kBlock = 64;
using Lanes = int8_t __attribute__((vector_size(16)));
using UnsignedLanes = uint8_t __attribute__((vector_size(16)));

uint64_t sign_bits(Lanes lanes) {
#ifdef __x86_64__
  return static_cast<uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#else
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(lanes);
  const auto gather = [](uint64_t half) {
    return (((half >> 7) & 0x0101010101010101) * 0x0102040810204080) >> 56;
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// The range is moved to the lowest signed values, so that one comparison tests both ends.
template <int kFirst, int kCount>
Lanes is_in_range(Lanes bytes) {
  const UnsignedLanes moved = reinterpret_cast<UnsignedLanes>(bytes) + uint8_t{128 - kFirst};
  return reinterpret_cast<Lanes>(moved) < int8_t{kCount - 128};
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
    classes.letters |= sign_bits(is_in_range<'a', 26>(bytes | 0x20) | bytes) << at;
    classes.digits |= sign_bits(is_in_range<'0', 10>(bytes)) << at;
  }
  return classes;
}

// Of a word's first eight bytes, by its length.
constexpr auto kWordMasks = [] {
  std::array<uint64_t, kBlock> masks = {};
  for (size_t size = 0; size < kBlock; ++size)
    masks[size] = size < 8 ? (uint64_t{1} << (8 * size)) - 1 : ~uint64_t{0};
  return masks;
}();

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
      used = tail == kBlock ? kBlock - 1 : kBlock - tail;
    }
    const uint64_t inside = used == kBlock ? ~uint64_t{0} : (uint64_t{1} << used) - 1;
    letters &= inside;
    digits &= inside;
    // Adding a word's first bit carries into the bit after its last.
    uint64_t starts = letters & ~((letters | digits) << 1);
    for (uint64_t ends = (letters + starts) & ~letters; ends != 0; ends &= ends - 1) {
      const size_t start = static_cast<unsigned>(__builtin_ctzll(starts));
      const size_t end = static_cast<unsigned>(__builtin_ctzll(ends));
      starts &= starts - 1;
      uint64_t word = 0;
      std::memcpy(&word, text + at + start, sizeof word);
      const uint64_t next = mix(hash, (word & kWordMasks[end - start]) + end - start);
      hash = ((digits >> end) & 1) != 0 ? hash : next;
    }
    at += used;
  }
  return hash;
}

}  // namespace

uint64_t shape_of(std::string_view line, size_t slack) {
  constexpr size_t kLongest = 1024;
  const size_t size = std::min(line.size(), kLongest);
  std::array<char, kLongest + kBlock + 8> padded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const bool needs_padding = slack < kBlock + 8;
  if (needs_padding) std::memset(&padded[line.copy(padded.data(), size)], 0, kBlock + 8);
  const uint64_t words = hash_words(needs_padding ? padded.data() : line.data(), size);
  if (words != 0) return words | 1;
  // Blank lines, borders and rows of numbers.
  const size_t end = line.find_last_not_of(' ') + 1;
  const uint8_t last = end == 0 ? 0 : line[end - 1];
  return mix(1, 2 * (std::isdigit(last) != 0 ? '0' : last) + (size >= 16 ? 1 : 0)) | 1;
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
