// Inflates one zlib stream on several cores. Inflating .debug_info is nine tenths of the cost of
// a first lookup, and the format has no entry points, so they have to be found.
//
// A decoder that starts at a block in mid-stream lacks only the 32 KiB before it. Decoding from
// there twice, with two different guesses for those bytes, shows when the guess has stopped
// mattering: in DWARF, within a megabyte. From such a seam on, a piece stands alone.
#pragma once

#include <functional>
#include <optional>

#include "base/file.h"

namespace sonde {

struct ZlibStream {
  Blob packed;
  uint64_t size = 0;  // Once inflated.
  size_t pieces = 1;
  std::function<void(Bytes)> consumed;  // If set, it is told of input that is not read again.
};

// Both are called from several threads at once.
struct InflateSink {
  // Gets each part of the output once, in no order, and never beyond the stream's size.
  std::function<void(uint64_t offset, Bytes)> place;
  // If set, it may tell a piece's offset from its first megabytes. The piece then passes through
  // a small buffer; otherwise it is held until those before it are done.
  std::function<std::optional<uint64_t>(Bytes)> locate;
};

// True if all of the output was placed and the stream's checksum holds. False says nothing about
// the stream: a block or an offset may have been guessed wrongly.
bool inflate_in_pieces(const ZlibStream& stream, const InflateSink& sink);

}  // namespace sonde
