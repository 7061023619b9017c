#include "fatbin/model.h"

namespace sonde::fatbin {

std::string_view kind_name(Kind kind) {
  constexpr std::string_view kNames[] = {"elf", "ptx", "bitcode", "opaque"};
  return kNames[static_cast<size_t>(kind)];
}

std::string Binary::name_of(const Image& image) const {
  return fmt::format("{}: {} image {} at offset {:#x}", path, kind_name(image.kind), image.index,
                     image.offset);
}

Blob Binary::load(const Image& image) const {
  Blob blob = image.stored;
  if (image.codec) {
    // Unlike fresh mappings, the allocator's blocks are used again without being cleared.
    const std::shared_ptr<uint8_t[]> memory(new uint8_t[image.size]);
    if (!decompress(*image.codec, blob.bytes, {memory.get(), image.size})) {
      fail("{}: its compressed data is damaged, or is not of the {} bytes that it claims",
           name_of(image), image.size);
    }
    blob = {{memory.get(), image.size}, memory};
  }
  if (image.kind == Kind::ptx)
    blob.bytes = blob.bytes.first(as_text(blob.bytes).find_last_not_of('\0') + 1);
  return blob;
}

}  // namespace sonde::fatbin
