#include "base/compression.h"

#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>

#include <climits>
#include <memory>
#include <vector>

namespace sonde {

bool decompress(Codec codec, Bytes packed, std::span<uint8_t> out) {
  if (codec == Codec::lz4) {
    return packed.size() <= INT_MAX && out.size() <= INT_MAX &&
           LZ4_decompress_safe(as_text(packed).data(), reinterpret_cast<char*>(out.data()),
                               static_cast<int>(packed.size()),
                               static_cast<int>(out.size())) == std::ssize(out);
  }
  if (codec == Codec::zstd) {
    return ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size()) == out.size();
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return libdeflate_zlib_decompress(state.get(), packed.data(), packed.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

std::optional<ZstdFrame> measure_zstd(Bytes bytes, uint64_t limit) {
  ZstdFrame frame{ZSTD_findFrameCompressedSize(bytes.data(), bytes.size()),
                  ZSTD_getFrameContentSize(bytes.data(), bytes.size())};
  if (ZSTD_isError(frame.packed_size) != 0) return std::nullopt;
  if (frame.size != ZSTD_CONTENTSIZE_UNKNOWN) return frame;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  std::vector<uint8_t> scratch(ZSTD_DStreamOutSize());
  ZSTD_inBuffer in = {bytes.data(), frame.packed_size, 0};
  frame.size = 0;
  for (size_t pending = 1; pending != 0 && frame.size <= limit;) {
    ZSTD_outBuffer out = {scratch.data(), scratch.size(), 0};
    pending = ZSTD_decompressStream(state.get(), &out, &in);
    if (ZSTD_isError(pending) != 0) return std::nullopt;
    frame.size += out.pos;
  }
  return frame;
}

size_t decompress_xz(Bytes packed, std::span<uint8_t> out) {
  uint64_t memory_limit = uint64_t{256} << 20;
  size_t read = 0;
  size_t written = 0;
  const lzma_ret result =
      lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data(), &read, packed.size(),
                                out.data(), &written, out.size());
  return result == LZMA_OK ? written : 0;
}

std::string gzip(std::string_view content) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), content.size()), '\0');
  packed.resize(libdeflate_gzip_compress(compressor.get(), content.data(), content.size(),
                                         packed.data(), packed.size()));
  return packed;
}

uint32_t crc32(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace sonde
