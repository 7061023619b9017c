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

// Whether zlib, too, takes what is there for a block's header.
bool starts_block(Bytes packed) {
  z_stream stream = {.next_in = packed.data(),
                     .avail_in = static_cast<uInt>(std::min(packed.size(), kWindow))};
  uint8_t none = 0;
  stream.next_out = &none;
  const bool is_valid = inflateInit2(&stream, -MAX_WBITS) == Z_OK &&
                        inflate(&stream, Z_TREES) == Z_OK && (stream.data_type & 256) != 0;
  inflateEnd(&stream);
  return is_valid;
}

// The offset of the first block from there on that starts on a byte boundary, or the end.
size_t next_block(Bytes packed, size_t from) {
  for (size_t at = from; at < packed.size(); ++at) {
    if ((packed[at] & 7) == 4 && looks_like_block(packed, 8 * at) &&
        starts_block(packed.subspan(at)))
      return at;
  }
  return packed.size();
}

// libdeflate is twice as fast as zlib, but only inflates whole streams. So each run of blocks is
// made one: its window in a stored block, its blocks, and a last block.
Bytes standalone(Bytes window, Bytes blocks, std::span<uint8_t> stream) {
  const auto size = static_cast<uint16_t>(window.size());
  const uint8_t first[] = {0, static_cast<uint8_t>(size), static_cast<uint8_t>(size >> 8),
                           static_cast<uint8_t>(~size), static_cast<uint8_t>(~size >> 8)};
  const uint8_t last[] = {1, 0, 0, 0xff, 0xff};
  uint8_t* at = stream.data();
  for (const Bytes part : {Bytes(first), window, blocks, Bytes(last)})
    at = std::copy_n(part.data(), part.size(), at);
  return {stream.data(), at};
}

std::optional<Bytes> inflate_whole(Bytes stream, std::span<uint8_t> out) {
  libdeflate_decompressor* state = libdeflate_alloc_decompressor();
  size_t size = 0;
  const libdeflate_result result = libdeflate_deflate_decompress(
      state, stream.data(), stream.size(), out.data(), out.size(), &size);
  libdeflate_free_decompressor(state);
  return result == LIBDEFLATE_SUCCESS ? std::optional<Bytes>(out.first(size)) : std::nullopt;
}

// The output between two seams.
struct Piece {
  std::optional<uint64_t> offset;
  uint64_t size = 0;
  uint32_t checksum = 1;
  bool is_whole = false;
  Blob held;  // All of it, if its offset is not known.

  void inflate(const ZlibStream& stream, Bytes window, Bytes blocks, const InflateSink& sink) {
    const Buffer input(2 * kWindow + blocks.size());
    const Buffer output(kWindow + stream.size);
    const size_t first_window = window.size();
    const size_t step = std::clamp<size_t>(blocks.size() / 4, 1, kChunk);
    while (!blocks.empty()) {
      const Bytes run = blocks.first(next_block(blocks, step));
      blocks = blocks.subspan(run.size());
      const size_t start = offset ? 0 : first_window + size - window.size();
      const std::optional<Bytes> inflated =
          inflate_whole(standalone(window, run, input.bytes), output.bytes.subspan(start));
      if (!inflated || !add(inflated->subspan(window.size()), stream.size, sink)) return;
      window = inflated->last(std::min(kWindow, inflated->size()));
      if (stream.consumed) stream.consumed(run);
    }
    if (!offset) held = {output.bytes.subspan(first_window, size), output.owner};
    is_whole = true;
  }

  bool add(Bytes chunk, uint64_t limit, const InflateSink& sink) {
    if (!offset && size == 0 && sink.locate) offset = sink.locate(chunk);
    if (!fits(offset.value_or(0) + size, chunk.size(), limit)) return false;
    if (offset) sink.place(*offset + size, chunk);
    checksum = libdeflate_adler32(checksum, chunk.data(), chunk.size());
    size += chunk.size();
    return true;
  }

  // Frees the source as it goes, so that the piece is never held twice.
  void place_held(uint64_t at, const InflateSink& sink) const {
    parallel_slices(held.bytes.size(), kChunk, [&](size_t first, size_t last) {
      sink.place(at + first, held.bytes.subspan(first, last - first));
      release_pages(held.bytes.subspan(first, last - first));
    });
  }
};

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

bool inflate_in_pieces(const ZlibStream& stream, const InflateSink& sink) {
  constexpr size_t kShortestStream = 8;
  const Bytes packed = stream.packed.bytes;
  if (packed.size() < kShortestStream) return false;
  const std::vector<Seam> seams = find_seams(packed, stream.pieces);
  std::vector<Piece> pieces(seams.size());
  pieces[0].offset = 0;
  parallel_for(seams.size(), [&](size_t i) {
    const size_t end = i + 1 < seams.size() ? seams[i + 1].offset : packed.size();
    pieces[i].inflate(stream, seams[i].window, packed.first(end).subspan(seams[i].offset), sink);
  });
  uLong checksum = 1;
  uint64_t size = 0;
  for (const Piece& piece : pieces) {
    if (!piece.is_whole || piece.offset.value_or(size) != size ||
        !fits(size, piece.size, stream.size))
      return false;
    piece.place_held(size, sink);
    checksum = adler32_combine(checksum, piece.checksum, static_cast<z_off_t>(piece.size));
    size += piece.size;
  }
  return size == stream.size && checksum == __builtin_bswap32(Cursor(packed.last(4)).u32());
}

}  // namespace sonde
