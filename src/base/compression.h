#pragma once

#include <string>

#include "base/cursor.h"

namespace sonde {

enum class Codec { zlib, zstd };

// False unless `packed` is intact and fills `out` exactly.
bool decompress(Codec codec, Bytes packed, std::span<uint8_t> out);

// The size of the result, or 0 if `packed` is damaged or does not fit in `out`.
size_t decompress_xz(Bytes packed, std::span<uint8_t> out);

std::string gzip(std::string_view content);

uint32_t crc32(Bytes bytes);

}  // namespace sonde
