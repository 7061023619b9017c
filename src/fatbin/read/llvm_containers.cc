// Clang's offload bundles and LLVM's offload binaries.
#include <algorithm>

#include "fatbin/read/finder.h"

namespace sonde::fatbin {
namespace {

Vendor vendor_of(std::string_view triple) {
  if (triple.find("amdgcn") != std::string_view::npos ||
      triple.find("-amd-") != std::string_view::npos)
    return Vendor::amd;
  return triple.find("nvptx") != std::string_view::npos ? Vendor::nvidia : Vendor::other;
}

// Where the next bundle's header is, or the end.
size_t next_bundle(std::string_view bytes) {
  for (size_t at = 0; (at = bytes.find_first_of("C_", at)) != std::string_view::npos; ++at) {
    const std::string_view rest = bytes.substr(at);
    const auto [version, method] = Cursor(as_bytes(rest), 4).read<std::array<uint16_t, 2>>();
    if (rest.starts_with(kBundleMagic) ||
        (rest.starts_with("CCOB") && version >= 1 && version <= 3 && method <= 1))
      return at;
  }
  return bytes.size();
}

}  // namespace

void add_bundle_entry(Finder& finder, std::string_view id, const Blob& content) {
  if (id.starts_with("host-") || content.bytes.empty()) return;
  const size_t start = std::min({id.find("-gfx"), id.find("-sm_"), id.rfind('-')});
  finder.add_payload(content, std::string(id.substr(start + 1, 64)), vendor_of(id));
}

size_t read_bundle(Finder& finder, const Blob& rest) {
  constexpr uint64_t kMostEntries = 4096;
  if (!as_text(rest.bytes).starts_with(kBundleMagic)) return 0;
  Cursor cursor(rest.bytes, kBundleMagic.size());
  const uint64_t count = cursor.u64();
  uint64_t end = 0;
  uint64_t total = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const auto [offset, size, id_size] = cursor.read<std::array<uint64_t, 3>>();
    const std::string_view id = as_text(cursor.bytes(id_size));
    if (!cursor.ok() || count > kMostEntries || id.empty() || id.size() > 256) {
      if (finder.place.expected)
        finder.report(rest.bytes, "a bundle's list of entries is damaged or cut off");
      return end;
    }
    if (fits(offset, size, rest.bytes.size()) && fits(total, size, rest.bytes.size())) {
      add_bundle_entry(finder, id, part_of(rest, rest.bytes.subspan(offset, size)));
      end = std::max(end, offset + size);
      total += size;
    } else {
      finder.report(rest.bytes, fmt::format("the bundle's entry {} lies past its end", id));
    }
  }
  return std::max(end, cursor.offset());
}

size_t read_compressed_bundle(Finder& finder, const Blob& rest) {
  Cursor cursor(rest.bytes, 4);
  const uint16_t version = cursor.u16();
  const uint16_t method = cursor.u16();
  if (version < 1 || version > 3 || method > 1) {
    if (finder.place.expected && !finder.place.is_thead)
      finder.report(
          rest.bytes,
          fmt::format("a compressed bundle of unknown version {} or method {}", version, method));
    return 0;
  }
  const uint64_t width = version == 3 ? 8 : 4;
  uint64_t total = version == 1 ? rest.bytes.size() : cursor.sized(width);
  const uint64_t size = cursor.sized(width);
  cursor.skip(8);  // A hash.
  Bytes packed = cursor.bytes(total - cursor.offset());
  if (!cursor.ok()) {
    if (finder.place.expected) finder.report(rest.bytes, "a compressed bundle is cut off");
    return 0;
  }
  // Version 1 does not say where it ends.
  if (version == 1) {
    const auto frame = method == 1 ? measure_zstd(packed, 0) : std::nullopt;
    packed = packed.first(frame ? frame->packed_size : next_bundle(as_text(packed)));
    total = packed.data() + packed.size() - rest.bytes.data();
  }
  return finder.scan_packed(method == 1 ? Codec::zstd : Codec::zlib, packed, size) ? total : 0;
}

size_t read_offload_binary(Finder& finder, const Blob& rest) {
  constexpr uint64_t kEntrySize = 40;
  constexpr uint64_t kMostStrings = 256;
  Cursor cursor(rest.bytes, 4);
  const uint32_t version = cursor.u32();
  const auto [size, first_entry, last_field] = cursor.read<std::array<uint64_t, 3>>();
  const Bytes whole = Cursor(rest.bytes).bytes(size);
  Cursor entries(whole, first_entry);
  bool is_intact = (version == 1 || version == 2) && size >= 32 && entries.ok();
  for (uint64_t left = version == 1 ? 1 : last_field, total = 0; is_intact && left > 0; --left) {
    const auto [kinds, strings, string_count, offset, image_size] =
        entries.read<std::array<uint64_t, kEntrySize / 8>>();
    is_intact = entries.ok() && fits(offset, image_size, whole.size()) &&
                (total += image_size) <= whole.size() && string_count <= kMostStrings;
    std::string_view triple;
    std::string_view arch;
    Cursor table(whole, strings);
    for (uint64_t i = 0; is_intact && i < string_count; ++i) {
      const auto text = [&] {
        Cursor at(whole, table.u64());
        return at.take(std::min<uint64_t>(at.remaining(), 256)).string();
      };
      const std::string_view key = text();
      const std::string_view value = text();
      if (version == 2) table.skip(8);
      if (key == "triple") triple = value;
      if (key == "arch") arch = value;
    }
    if (is_intact)
      finder.add_payload(part_of(rest, whole.subspan(offset, image_size)), std::string(arch),
                         vendor_of(triple));
  }
  if (!is_intact && finder.place.expected)
    finder.report(rest.bytes, "an offload binary is damaged or cut off");
  return is_intact ? size : 0;
}

}  // namespace sonde::fatbin
