#pragma once

#include <optional>
#include <string>

#include "base/cursor.h"

namespace sonde {

enum class Codec { zlib, zstd, lz4 };  // The last is one raw block.

// False unless `packed` is intact and fills `out` exactly.
bool decompress(Codec codec, Bytes packed, std::span<uint8_t> out);

struct ZstdFrame {
  uint64_t packed_size = 0;
  uint64_t size = 0;
};

// Of the frame that starts here; absent if there is none. One that does not state its size is
// unpacked to find it, but not much past `limit`.
std::optional<ZstdFrame> measure_zstd(Bytes bytes, uint64_t limit);

// The size of the result, or 0 if `packed` is damaged or does not fit in `out`.
size_t decompress_xz(Bytes packed, std::span<uint8_t> out);

std::string gzip(std::string_view content);

uint32_t crc32(Bytes bytes);

}  // namespace sonde
