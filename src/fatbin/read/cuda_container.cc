#include "base/text.h"
#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

struct Entry {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t stored_size;  // With padding.
  uint32_t packed_size;
  uint32_t options;
  uint32_t code_version;
  uint32_t sm;
  uint32_t identifier_offset;
  uint32_t identifier_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t size;
};

constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kUnreadable = 0x10000 | 0x4000 | 0x1000;
constexpr uint64_t kOneArchitecture = 0x100000;
constexpr uint64_t kOneFamily = 0x200000;

std::string identifier_of(const Entry& entry, Bytes header) {
  constexpr uint32_t kLongest = 4096;
  const std::string_view text = as_text(
      Cursor(header, entry.identifier_offset).bytes(std::min(entry.identifier_size, kLongest)));
  return std::string(trim(text.substr(0, text.find('\0'))));
}

void add_entry(Finder& finder, const Entry& entry, Bytes header, const Blob& payload) {
  const char* suffix = (entry.flags & kOneArchitecture) != 0 ? "a"
                       : (entry.flags & kOneFamily) != 0     ? "f"
                                                             : "";
  Image image{Kind::opaque, Vendor::nvidia, fmt::format("sm_{}{}", entry.sm, suffix), payload};
  image.identifier = identifier_of(entry, header);
  image.source = image.identifier;
  if ((entry.flags & kUnreadable) != 0 || (entry.kind != 1 && entry.kind != 2)) {
    finder.note("NVIDIA's LTO IR is not public, and is listed as opaque");
    return finder.add(std::move(image));
  }
  image.kind = entry.kind == 1 ? Kind::ptx : Kind::elf;
  if ((entry.flags & (kLz4Flag | kZstdFlag)) != 0) {
    if (entry.packed_size > payload.bytes.size())
      return finder.report(payload.bytes, "a compressed size is larger than its entry");
    image.stored.bytes = payload.bytes.first(entry.packed_size);
    image.codec = (entry.flags & kLz4Flag) != 0 ? Codec::lz4 : Codec::zstd;
    image.size = entry.size;
    if (!finder.may_unpack(image.stored.bytes, image.size)) return;
  }
  finder.add(std::move(image));
}

}  // namespace

size_t read_cuda_container(Finder& finder, const Blob& rest) {
  constexpr uint32_t kVersionAndHeaderSize = 0x00100001;
  Cursor cursor(rest.bytes, 4);
  if (cursor.u32() != kVersionAndHeaderSize) return 0;
  const uint64_t size = cursor.u64();
  Cursor entries = cursor.take(std::min(size, cursor.remaining()));
  size_t whole = entries.offset();
  while (!entries.at_end()) {
    const auto entry = entries.read<Entry>();
    entries.skip(entry.header_size - uint64_t{sizeof entry});
    const Bytes payload = entries.bytes(entry.stored_size);
    if (entry.version >> 8 != 1) entries.fail();
    if (!entries.ok()) break;
    add_entry(finder, entry, rest.bytes.subspan(whole, entry.header_size), part_of(rest, payload));
    whole = entries.offset();
  }
  const bool is_whole = entries.ok() && whole - 16 == size;
  if (!is_whole && (finder.place.expected || whole > 16)) {
    finder.report(rest.bytes.subspan(std::min(whole, rest.bytes.size())),
                  "a CUDA container is damaged or cut off here");
  }
  return whole;
}

}  // namespace sonde::fatbin
