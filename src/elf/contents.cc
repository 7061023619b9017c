#include "elf/contents.h"

#include <algorithm>
#include <optional>

#include "base/compression.h"
#include "base/parallel.h"
#include "elf/relocations.h"

namespace sonde::elf {
namespace {

constexpr uint64_t kLargestSection = uint64_t{32} << 30;
constexpr uint64_t kLargestRatio = 1032;  // The most that deflate can reach.
constexpr uint64_t kLargestMiniDebugInfo = uint64_t{1} << 30;
constexpr uint64_t kSmallestPiece = uint64_t{4} << 20;  // Below this, finding seams does not pay.
constexpr uint32_t kCompressZstd = 2;

struct Packing {
  Codec codec = Codec::zlib;
  uint64_t size = 0;
  Bytes packed;
};

std::optional<Packing> packing_of(const Image& image, const Section& section) {
  Cursor cursor(image.stored(section).bytes);
  Packing packing;
  if ((section.flags & SHF_COMPRESSED) != 0) {
    const int word = image.is_64_bit() ? 8 : 4;
    const auto type = static_cast<uint32_t>(cursor.sized(word));
    if (type != ELFCOMPRESS_ZLIB && type != kCompressZstd) {
      fail("{}: section {} has unknown compression {}", image.path(), section.name, type);
    }
    packing.codec = type == kCompressZstd ? Codec::zstd : Codec::zlib;
    packing.size = cursor.sized(word);
    cursor.skip(word);
  } else if (section.name.starts_with(".zdebug") && as_text(cursor.bytes(4)) == "ZLIB") {
    packing.size = __builtin_bswap64(cursor.u64());
  } else {
    return std::nullopt;
  }
  packing.packed = cursor.bytes(cursor.remaining());
  const uint64_t believable = std::max(packing.packed.size() * kLargestRatio, uint64_t{1} << 26);
  if (packing.size > std::min(believable, kLargestSection)) {
    fail("{}: section {} claims {} bytes from {} compressed, which is past the limit", image.path(),
         section.name, packing.size, packing.packed.size());
  }
  return packing;
}

// One section that cannot be used where it lies in the file.
struct Load {
  const Section* section = nullptr;
  Blob* result = nullptr;
  std::optional<Packing> packing;

  size_t pieces() const {
    if (!packing || packing->codec != Codec::zlib) return 1;
    return std::clamp<size_t>(packing->packed.size() / kSmallestPiece, 1, worker_count());
  }

  ZlibStream stream(const Image& image) const {
    return {{packing->packed, image.stored(*section).owner},
            packing->size,
            pieces(),
            [&image](Bytes used) { image.release(used); }};
  }

  void unpack(const Image& image, std::span<uint8_t> out) const {
    const auto copy = [&](uint64_t at, Bytes part) { std::ranges::copy(part, out.data() + at); };
    if ((pieces() < 2 || !inflate_in_pieces(stream(image), {copy})) &&
        !decompress(packing->codec, packing->packed, out)) {
      fail("{}: the compressed data of {} at offset {:#x} is damaged", image.path(), section->name,
           section->offset);
    }
    image.release(packing->packed);
  }

  void run(const Image& image, Warnings& warnings) const {
    try {
      const Buffer buffer(packing ? packing->size : section->size);
      if (packing) {
        unpack(image, buffer.bytes);
      } else {
        std::ranges::copy(image.stored(*section).bytes, buffer.bytes.begin());
      }
      if (image.is_unlinked()) relocate(image, *section, buffer.bytes);
      *result = buffer.blob();
    } catch (const Error& error) {
      warnings.add(error.what());
    }
  }
};

}  // namespace

const Section* find_debug_section(const Image& image, std::string_view name) {
  const Section* section = image.find_section(name);
  return section != nullptr ? section : image.find_section(".z" + std::string(name.substr(1)));
}

std::vector<Blob> load_sections(const Image& image, std::span<const Section* const> sections,
                                Warnings& warnings) {
  std::vector<Blob> contents(sections.size());
  std::vector<Load> loads;
  for (size_t i = 0; i < sections.size(); ++i) {
    if (sections[i] == nullptr) continue;
    try {
      const std::optional<Packing> packing = packing_of(image, *sections[i]);
      if (packing || image.is_unlinked()) {
        loads.push_back({sections[i], &contents[i], packing});
      } else {
        contents[i] = image.stored(*sections[i]);
      }
    } catch (const Error& error) {
      warnings.add(error.what());
    }
  }
  // A section that can keep every core busy has them to itself.
  std::ranges::sort(loads, std::greater(), [](const Load& load) { return load.section->size; });
  auto rest = loads.begin();
  for (; rest != loads.end() && rest->pieces() == worker_count(); ++rest)
    rest->run(image, warnings);
  const std::span small(rest, loads.end());
  parallel_for(small.size(), [&](size_t i) { small[i].run(image, warnings); });
  return contents;
}

std::optional<ZlibStream> large_zlib_stream(const Image& image, const Section& section) {
  try {
    const Load load{&section, nullptr, packing_of(image, section)};
    if (!load.packing || load.packing->codec != Codec::zlib || image.is_unlinked() ||
        load.packing->packed.size() < 2 * kSmallestPiece)
      return std::nullopt;
    return load.stream(image);
  } catch (const Error&) {
    return std::nullopt;  // load_sections() will say why.
  }
}

ImagePtr open_mini_debug_info(const Image& image) {
  const Section* section = image.find_section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const Bytes packed = image.stored(*section).bytes;
  const Buffer buffer(std::min(packed.size() * kLargestRatio, kLargestMiniDebugInfo));
  const size_t size = decompress_xz(packed, buffer.bytes);
  if (size == 0)
    fail("{}: .gnu_debugdata at offset {:#x} is damaged", image.path(), section->offset);
  return std::make_shared<Image>(image.path() + " (.gnu_debugdata)",
                                 Blob{buffer.bytes.first(size), buffer.owner});
}

}  // namespace sonde::elf
