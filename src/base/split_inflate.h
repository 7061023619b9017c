// Inflates one zlib stream on several cores. Inflating .debug_info is nine tenths of the cost of
// a first lookup, and the format has no entry points, so they have to be found.
//
// A decoder that starts at a block in mid-stream lacks only the 32 KiB before it. Decoding from
// there twice, with two different guesses for those bytes, shows when the guess has stopped
// mattering: in DWARF, within a megabyte. From such a seam on, a piece stands alone.
#pragma once

#include <functional>

#include "base/cursor.h"

namespace sonde {

// True if `out` was filled exactly and the stream's checksum holds. False says nothing about the
// stream, which may just have no seams. `consumed` is told of input that is not read again.
bool inflate_in_pieces(Bytes packed, std::span<uint8_t> out, size_t pieces,
                       const std::function<void(Bytes)>& consumed);

}  // namespace sonde
