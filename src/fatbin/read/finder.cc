#include "fatbin/read/finder.h"

#include <algorithm>

#include "fatbin/read/bitcode.h"
#include "fatbin/read/device_elf.h"

namespace sonde::fatbin {
namespace {

constexpr uint64_t kLargestImage = uint64_t{4} << 30;
constexpr size_t kMostErrors = 100;
constexpr int kDeepest = 4;

constexpr uint32_t kCuda = 0xba55ed50;
constexpr uint32_t kBundle = 0x4c435f5f;
constexpr uint32_t kCompressedBundle = 0x424f4343;
constexpr uint32_t kOffload = 0xad10ff10;
constexpr uint32_t kElf = 0x464c457f;
constexpr uint32_t kBitcode = 0xdec04342;
constexpr uint32_t kZstd = 0xfd2fb528;

template <typename Words>
auto is_signature(Words words) {
  return (words == kCuda) | (words == kElf) | (words == kBundle) | (words == kCompressedBundle) |
         (words == kOffload);
}

// These hold all the targets of one source file. An offload binary holds only one target.
bool is_fatbin(uint32_t magic) {
  return magic == kCuda || magic == kBundle || magic == kCompressedBundle;
}

// Skips, hundreds of megabytes at a time, the blocks in which no aligned word is a signature.
size_t skip_plain_blocks(Bytes bytes, size_t at) {
  using Words = uint32_t __attribute__((vector_size(16)));
  constexpr size_t kBlock = 128;
  for (; at + kBlock <= bytes.size(); at += kBlock) {
    Words found = {};
#pragma GCC unroll 8
    for (size_t i = 0; i < kBlock; i += sizeof(Words)) {
      Words words;
      std::memcpy(&words, &bytes[at + i], sizeof words);
      found |= is_signature(words);
    }
    if ((found[0] | found[1] | found[2] | found[3]) != 0) break;
  }
  return at;
}

}  // namespace

bool starts_with_signature(Bytes bytes) {
  const uint32_t magic = Cursor(bytes).u32();
  return is_signature(magic) != 0 || magic == kBitcode;
}

Finder::Finder(Binary& binary)
    : binary_(binary), unpack_budget_((uint64_t{1} << 30) + 200 * binary.content.bytes.size()) {}

uint64_t Finder::offset_of(Bytes bytes) const {
  return (place.packed.empty() ? bytes : place.packed).data() - binary_.content.bytes.data();
}

void Finder::add(Image image) {
  if (!image.codec) image.size = std::max(image.size, image.stored.bytes.size());
  image.section = place.section;
  image.member = place.member;
  image.object = objects_;
  image.fatbin = fatbin_;
  image.offset = offset_of(image.stored.bytes);
  image.footprint = image.stored.bytes.size();
  if (!place.packed.empty())
    image.footprint = image.footprint * place.packed.size() / place.unpacked_size;
  if (place.is_thead) image.vendor = Vendor::thead;
  binary_.images.push_back(std::move(image));
}

void Finder::report(Bytes where, const std::string& what) {
  if (binary_.errors.size() >= kMostErrors) return;
  binary_.errors.push_back(fmt::format("{}{}: {}offset {:#x}: {}", binary_.path,
                                       place.member.empty() ? "" : '(' + place.member + ')',
                                       place.section.empty() ? "" : place.section + " at ",
                                       offset_of(where), what));
}

void Finder::note(const std::string& text) {
  if (std::ranges::count(binary_.notes, text) == 0) binary_.notes.push_back(text);
}

bool Finder::may_unpack(Bytes packed, uint64_t size) {
  // No zstd frame unpacks to more than this many times its size.
  constexpr uint64_t kLargestRatio = 32768;
  if (size > std::min({kLargestImage, unpack_budget_, kLargestRatio * packed.size()})) {
    report(packed, fmt::format("{} compressed bytes claim to be {}, which is past the limit",
                               packed.size(), size));
    return false;
  }
  unpack_budget_ -= size;
  return true;
}

bool Finder::scan_packed(Codec codec, Bytes packed, uint64_t size) {
  if (size == 0 || !may_unpack(packed, size)) return false;
  const Buffer buffer(size);
  if (!decompress(codec, packed, buffer.bytes)) {
    report(packed, "the compressed data is damaged or cut off");
    return false;
  }
  const Place outer = place;
  const size_t before = binary_.images.size();
  if (place.packed.empty()) place.packed = packed;
  place.unpacked_size = size;
  place.expected = true;
  scan(buffer.blob());
  if (binary_.images.size() == before && place.is_thead) add({.stored = buffer.blob()});
  place = outer;
  return true;
}

void Finder::add_payload(const Blob& content, const std::string& arch, Vendor vendor) {
  const uint32_t magic = Cursor(content.bytes).u32();
  if (magic == kCuda) return scan(content);
  Image image{magic == kBitcode ? Kind::bitcode : Kind::opaque, vendor, arch, content};
  if (magic == kElf) {
    image.kind = Kind::elf;
    identify_elf(image);
  } else if (vendor == Vendor::nvidia &&
             as_text(content.bytes).substr(0, 4096).find(".version") != std::string_view::npos) {
    image.kind = Kind::ptx;
  }
  add(std::move(image));
}

size_t Finder::read_at(const Blob& rest) {
  const uint32_t magic = Cursor(rest.bytes).u32();
  size_t size = 0;
  switch (magic) {
    case kCuda: return read_cuda_container(*this, rest);
    case kBundle: return read_bundle(*this, rest);
    case kCompressedBundle: return read_compressed_bundle(*this, rest);
    case kOffload: return read_offload_binary(*this, rest);
    case kElf:
      size = device_elf_size(rest.bytes);
      if (size <= rest.bytes.size()) break;
      if (place.expected) report(rest.bytes, "a device ELF file is cut off");
      return 0;
    case kBitcode: size = place.expected ? bitcode_size(rest.bytes) : 0; break;
    case kZstd: {
      const std::optional<ZstdFrame> frame = place.is_thead && place.packed.empty()
                                                 ? measure_zstd(rest.bytes, unpack_budget_)
                                                 : std::nullopt;
      if (frame) scan_packed(Codec::zstd, rest.bytes.first(frame->packed_size), frame->size);
      return frame ? frame->packed_size : 0;
    }
    default: break;
  }
  if (size > 0) add_payload(part_of(rest, rest.bytes.first(size)), "", Vendor::other);
  return size;
}

// Containers may be joined without padding, so the next is looked for right at the end of each.
// Otherwise only aligned words are tried in sections that are not for device code, which are large.
void Finder::scan(const Blob& region) {
  const Bytes bytes = region.bytes;
  if (depth_ >= kDeepest) return report(bytes, "containers are nested too deeply");
  ++depth_;
  constexpr size_t kReleasedAtOnce = size_t{16} << 20;
  const size_t step = place.expected ? 1 : 4;
  for (size_t at = 0, checked = 0, released = 0; at + 4 <= bytes.size();) {
    if (!place.expected && at >= checked && at % step == 0) {
      at = skip_plain_blocks(bytes.first(std::min(bytes.size(), at + kReleasedAtOnce)), at);
      checked = at + 128;
    }
    const Bytes rest = bytes.subspan(at);
    const bool starts_fatbin = depth_ == 1 && place.expected && is_fatbin(Cursor(rest).u32());
    if (starts_fatbin) fatbin_ = ++fatbins_;
    const size_t size = read_at(part_of(region, rest));
    if (starts_fatbin) fatbin_ = 0;
    at = size > 0 ? at + size : align_up(at + 1, step);
    if (at - released < kReleasedAtOnce || !place.packed.empty() || !binary_.is_mapped) continue;
    release_pages(bytes.first(std::min(at, bytes.size())).subspan(std::exchange(released, at)));
  }
  --depth_;
}

}  // namespace sonde::fatbin
