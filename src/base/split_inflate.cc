#include "base/split_inflate.h"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/file.h"
#include "base/parallel.h"

namespace sonde {
namespace {

constexpr size_t kWindow = 32768;
constexpr size_t kLongestSearch = size_t{1} << 18;  // For a block, in bytes of input.
constexpr size_t kLongestTrial = size_t{3} << 20;   // For a seam, in bytes of output.
constexpr size_t kChunk = size_t{4} << 20;

// A block that starts on a byte boundary, and the output just before it.
struct Seam {
  size_t offset = 0;
  std::vector<uint8_t> window;
};

// Whether a dynamic block's header, with a complete code for its code lengths, is at this bit.
bool looks_like_block(Bytes packed, size_t bit) {
  const auto bits_at = [&](size_t at) { return Cursor(packed, at / 8).u64() >> (at % 8); };
  const uint64_t head = bits_at(bit);
  if ((head & 7) != 4 || ((head >> 3) & 31) > 29 || ((head >> 8) & 31) > 29) return false;
  unsigned space = 0;
  uint64_t lengths = bits_at(bit + 17);
  for (uint64_t left = ((head >> 13) & 15) + 4; left > 0; --left, lengths >>= 3) {
    if ((lengths & 7) != 0) space += 128 >> (lengths & 7);
  }
  return space == 128;
}

// Decodes block by block from a bit in mid-stream, as if `guess` had filled the window.
class Trial {
 public:
  Trial(Bytes packed, size_t bit, uint8_t guess, std::span<uint8_t> out) {
    inflateInit2(&stream_, -MAX_WBITS);
    const std::vector<uint8_t> window(kWindow, guess);
    inflateSetDictionary(&stream_, window.data(), kWindow);
    inflatePrime(&stream_, static_cast<int>(8 - bit % 8), packed[bit / 8] >> (bit % 8));
    stream_.next_in = packed.data() + bit / 8 + 1;
    stream_.avail_in = std::min(packed.size() - bit / 8 - 1, kLongestTrial);
    stream_.next_out = out.data();
    stream_.avail_out = out.size();
  }
  Trial(const Trial&) = delete;
  ~Trial() { inflateEnd(&stream_); }

  // zlib's data_type: 128 at a block's end, 64 in the last block, below that the unused bits.
  bool next_block() { return inflate(&stream_, Z_BLOCK) == Z_OK && stream_.data_type >> 6 == 2; }
  bool at_byte_boundary() const { return (stream_.data_type & 63) == 0; }
  const uint8_t* position() const { return stream_.next_in; }
  size_t produced() const { return stream_.total_out; }
  Bytes window() const { return {stream_.next_out - kWindow, kWindow}; }

 private:
  z_stream stream_ = {};
};

std::optional<Seam> find_seam(Bytes packed, size_t from) {
  const Buffer scratch(2 * kLongestTrial);
  const size_t last_bit = std::min(from + kLongestSearch, packed.size() - 1) * 8;
  for (size_t bit = from * 8; bit < last_bit; ++bit) {
    if (!looks_like_block(packed, bit)) continue;
    Trial one(packed, bit, 0x00, scratch.bytes.first(kLongestTrial));
    Trial other(packed, bit, 0xff, scratch.bytes.last(kLongestTrial));
    bool settled = false;
    while (one.next_block() && (settled || other.next_block())) {
      settled = settled ||
                (one.produced() >= kWindow && std::ranges::equal(one.window(), other.window()));
      if (settled && one.at_byte_boundary()) {
        return Seam{static_cast<size_t>(one.position() - packed.data()),
                    {one.window().begin(), one.window().end()}};
      }
    }
    // It was a real block, and the unknown bytes live on.
    if (one.produced() > kLongestTrial / 2) break;
  }
  return std::nullopt;
}

// The piece as a stream of its own: its window in a stored block, its blocks, and a last block.
Buffer standalone(const Seam& seam, Bytes blocks, const std::function<void(Bytes)>& consumed) {
  const auto size = static_cast<uint16_t>(seam.window.size());
  const uint8_t first[] = {0, static_cast<uint8_t>(size), static_cast<uint8_t>(size >> 8),
                           static_cast<uint8_t>(~size), static_cast<uint8_t>(~size >> 8)};
  const uint8_t last[] = {1, 0, 0, 0xff, 0xff};
  Buffer stream(sizeof first + size + blocks.size() + sizeof last);
  uint8_t* at = std::ranges::copy(first, stream.bytes.data()).out;
  at = std::ranges::copy(seam.window, at).out;
  for (Cursor cursor(blocks); !cursor.at_end();) {
    const Bytes chunk = cursor.bytes(std::min(kChunk, cursor.remaining()));
    at = std::copy_n(chunk.data(), chunk.size(), at);
    consumed(chunk);
  }
  std::ranges::copy(last, at);
  return stream;
}

// Without the window at its start; empty on failure.
Bytes inflate_piece(Bytes stream, size_t window, std::span<uint8_t> out) {
  libdeflate_decompressor* state = libdeflate_alloc_decompressor();
  size_t size = 0;
  const libdeflate_result result = libdeflate_deflate_decompress(
      state, stream.data(), stream.size(), out.data(), out.size(), &size);
  libdeflate_free_decompressor(state);
  return result == LIBDEFLATE_SUCCESS ? out.first(size).subspan(window) : Bytes{};
}

// Frees the source as it goes, so that the piece is never held twice.
void move_piece(Bytes piece, uint8_t* to) {
  parallel_slices(piece.size(), kChunk, [&](size_t first, size_t last) {
    std::memcpy(to + first, &piece[first], last - first);
    release_pages(piece.subspan(first, last - first));
  });
}

std::vector<Seam> find_seams(Bytes packed, size_t pieces) {
  constexpr size_t kZlibHeader = 2;
  std::vector<std::optional<Seam>> found(pieces, Seam{kZlibHeader});
  parallel_for(pieces - 1, [&](size_t i) {
    found[i + 1] = find_seam(packed, packed.size() / pieces * (i + 1));
  });
  std::vector<Seam> seams;
  for (std::optional<Seam>& seam : found) {
    if (seam && (seams.empty() || seam->offset > seams.back().offset)) {
      seams.push_back(std::move(*seam));
    }
  }
  return seams;
}

}  // namespace

bool inflate_in_pieces(Bytes packed, std::span<uint8_t> out, size_t pieces,
                       const std::function<void(Bytes)>& consumed) {
  if (pieces < 2 || packed.size() < kWindow) return false;
  const std::vector<Seam> seams = find_seams(packed, pieces);
  if (seams.size() < 2) return false;
  // Where a piece belongs is known only once those before it are done.
  std::vector<std::optional<Buffer>> buffers(seams.size());
  std::vector<Bytes> results(seams.size());
  std::vector<uint32_t> checksums(seams.size());
  parallel_for(seams.size(), [&](size_t i) {
    const size_t end = i + 1 < seams.size() ? seams[i + 1].offset : packed.size();
    const Buffer stream =
        standalone(seams[i], packed.first(end).subspan(seams[i].offset), consumed);
    results[i] = inflate_piece(stream.bytes, seams[i].window.size(),
                               i == 0 ? out : buffers[i].emplace(out.size()).bytes);
    checksums[i] = libdeflate_adler32(1, results[i].data(), results[i].size());
  });
  uLong checksum = 1;
  size_t size = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!fits(size, results[i].size(), out.size())) return false;
    if (i > 0) move_piece(results[i], out.data() + size);
    checksum = adler32_combine(checksum, checksums[i], static_cast<z_off_t>(results[i].size()));
    size += results[i].size();
  }
  return size == out.size() && checksum == __builtin_bswap32(Cursor(packed.last(4)).u32());
}

}  // namespace sonde
