// The one way to read foreign bytes. Header-only and signal-safe, so the agent uses it too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace sonde {

using Bytes = std::span<const uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

template <typename T>
Bytes bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

// Whether [offset, offset + size) lies within `total`, without overflow.
constexpr bool fits(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

constexpr uint64_t align_down(uint64_t value, uint64_t power_of_two) {
  return value & ~(power_of_two - 1);
}

constexpr uint64_t align_up(uint64_t value, uint64_t power_of_two) {
  return align_down(value + power_of_two - 1, power_of_two);
}

// Reads little-endian values. A read past the end yields zero and fails the cursor for good: it
// is then at its end, and offset() stays where the bad value began. So a parser reads a whole
// record and checks ok() once, and a loop on at_end() always stops.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Bytes bytes, uint64_t offset = 0)
      : begin_(bytes.data()), at_(begin_), end_(begin_ + bytes.size()) {
    skip(offset);
  }

  bool ok() const { return ok_; }
  bool at_end() const { return at_ == end_; }
  uint64_t offset() const { return at_ - begin_; }
  uint64_t remaining() const { return end_ - at_; }

  void fail() {
    ok_ = false;
    end_ = at_;
  }

  void skip(uint64_t size) { bytes(size); }

  Bytes bytes(uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      fail();
      return {};
    }
    at_ += size;
    return {at_ - size, size};
  }

  // Consumes `size` bytes and returns a cursor over just them, with the same offsets as this one.
  Cursor take(uint64_t size) {
    Cursor part = *this;
    skip(size);
    part.end_ = at_;
    part.ok_ = ok_;
    return part;
  }

  template <typename T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    if (const Bytes raw = bytes(sizeof value); !raw.empty()) {
      std::memcpy(&value, raw.data(), sizeof value);
    }
    return value;
  }

  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  // An unsigned integer of up to 8 bytes.
  uint64_t sized(uint64_t size) {
    if (size == 4) return u32();
    if (size == 8) return u64();
    if (size > 8) fail();
    uint64_t value = 0;
    unsigned shift = 0;
    for (const uint8_t byte : bytes(size)) {
      value |= uint64_t{byte} << shift;
      shift += 8;
    }
    return value;
  }

  uint64_t uleb() {
    if (at_ != end_ && *at_ < 0x80) [[likely]] {
      return *at_++;
    }
    return leb(false);
  }

  int64_t sleb() { return static_cast<int64_t>(leb(true)); }

  // A NUL-terminated string, without its terminator.
  std::string_view string() {
    const void* nul = at_end() ? nullptr : std::memchr(at_, 0, remaining());
    if (nul == nullptr) {
      fail();
      return {};
    }
    const std::string_view text = as_text(bytes(static_cast<const uint8_t*>(nul) - at_));
    ++at_;
    return text;
  }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    uint64_t shift = 0;
    for (const uint8_t* next = at_; next != end_;) {
      const uint8_t byte = *next++;
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if (byte >= 0x80) continue;
      if (is_signed && shift < 64 && (byte & 0x40) != 0) value |= ~uint64_t{0} << shift;
      at_ = next;
      return value;
    }
    fail();
    return 0;
  }

  const uint8_t* begin_ = nullptr;
  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace sonde
