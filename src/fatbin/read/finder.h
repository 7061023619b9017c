// What the readers of containers share.
#pragma once

#include "elf/image.h"
#include "fatbin/model.h"

namespace sonde::fatbin {

// Collects one file's images, and limits what they may unpack to.
class Finder {
 public:
  explicit Finder(Binary& binary);

  // Where the bytes that are being read are. In a section that is `expected` to hold device code,
  // damage is an error; elsewhere a signature may be there by chance.
  struct Place {
    std::string member;
    std::string section;
    bool expected = false;
    bool is_thead = false;
    // If they have been unpacked: the bytes of the file that they came from, and their own number.
    Bytes packed;
    uint64_t unpacked_size = 0;
  };
  Place place;

  // Before each file or member of an archive.
  void begin_object() { ++objects_; }

  void add(Image image);
  void report(Bytes where, const std::string& what);
  void note(const std::string& text);

  // False, with an error, if it is past the limits.
  bool may_unpack(Bytes packed, uint64_t size);

  // Reads every container and image in `region`.
  void scan(const Blob& region);

  // The same for what `packed` unpacks to. False if it does not.
  bool scan_packed(Codec codec, Bytes packed, uint64_t size);

  // Adds `content` as whatever it turns out to be.
  void add_payload(const Blob& content, const std::string& arch, Vendor vendor);

 private:
  uint64_t offset_of(Bytes bytes) const;
  size_t read_at(const Blob& rest);

  Binary& binary_;
  uint64_t unpack_budget_;
  int depth_ = 0;
  size_t objects_ = 0;
  size_t fatbins_ = 0;
  size_t fatbin_ = 0;  // The one that is being read.
};

bool starts_with_signature(Bytes bytes);

inline Blob part_of(const Blob& whole, Bytes part) { return {part, whole.owner}; }

// Each is given the bytes from its signature on. It returns how many it has read, or 0 if they are
// not what the signature says.
size_t read_cuda_container(Finder& finder, const Blob& rest);
size_t read_bundle(Finder& finder, const Blob& rest);
size_t read_compressed_bundle(Finder& finder, const Blob& rest);
size_t read_offload_binary(Finder& finder, const Blob& rest);

constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";

// Adds the payload of a bundle's entry, such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+".
void add_bundle_entry(Finder& finder, std::string_view id, const Blob& content);

void read_ascend_items(Finder& finder, const Blob& section);

// Gives the images that were found in `host`, which lies at `offset` in its file, the source files
// that its symbols name.
void name_sources(const elf::Image& host, uint64_t offset, std::span<Image> images);

// The file's images. Throws Error only if it cannot be read or is of no known kind.
Binary read_binary(const std::string& path, Blob content, bool is_mapped = false);

}  // namespace sonde::fatbin
