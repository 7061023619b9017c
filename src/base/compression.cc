#include "base/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <memory>

namespace sonde {

bool decompress(Codec codec, Bytes packed, std::span<uint8_t> out) {
  if (codec == Codec::zstd) {
    return ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size()) == out.size();
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return libdeflate_zlib_decompress(state.get(), packed.data(), packed.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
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
