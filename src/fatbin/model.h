// The device code in a file, whichever vendor packed it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/compression.h"
#include "base/file.h"

namespace sonde::fatbin {

enum class Kind : uint8_t { elf, ptx, bitcode, opaque };
enum class Vendor : uint8_t { other, nvidia, amd, ascend, thead };

// "elf", "ptx", "bitcode" or "opaque".
std::string_view kind_name(Kind kind);

// One payload. Listing it costs no unpacking, where its container says enough.
struct Image {
  Kind kind = Kind::opaque;
  Vendor vendor = Vendor::other;
  std::string arch;  // Empty if it is not known.
  Blob stored;
  std::optional<Codec> codec;
  uint64_t size = 0;  // Unpacked.

  size_t index = 0;  // From 1, among the file's images of its kind.
  std::string section;
  std::string member;      // Of an archive.
  uint64_t offset = 0;     // In the file, of it or of the compressed data that holds it.
  uint64_t footprint = 0;  // Its share of the file's bytes.

  size_t object = 0;  // Which member of an archive; their names need not differ.
  // Which of the fatbins or bundles that the runtime loads one by one, from 1. It is 0 for images
  // among which the program or the linker chooses.
  size_t fatbin = 0;
  std::string identifier;  // The source's name in a CUDA fatbin, with -lineinfo or -G.
  std::string source;      // The file that was compiled; empty if it is not known.

  bool is_relocatable() const { return section == "__nv_relfatbin"; }
};

struct Binary {
  std::string path;
  Blob content;
  bool is_mapped = false;  // Its pages can be given back, and are then read again.
  std::string format;      // As hgobjdump names it: "ELF64-x86-64".
  bool is_bare = false;    // The file is its one image.
  std::vector<Image> images;
  std::vector<std::string> errors;
  std::vector<std::string> notes;  // On what is not decoded.

  // "lib.so: ELF file 3", for messages.
  std::string name_of(const Image& image) const;

  // Throws Error if it does not unpack.
  Blob load(const Image& image) const;
};

struct Argument {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string kind;
};

// A figure that the format does not give is absent, never 0.
struct Function {
  std::string name;
  bool is_kernel = false;
  uint32_t section = 0;
  uint64_t address = 0;
  Bytes code;                     // Valid while its image is loaded.
  std::optional<int64_t> symbol;  // Its index in the symbol table.

  std::optional<int64_t> registers;
  std::optional<int64_t> scalar_registers;
  std::optional<int64_t> shared_bytes;
  std::optional<int64_t> stack_bytes;
  std::optional<int64_t> spills;  // NVIDIA counts instructions, and AMD registers.
  std::vector<std::pair<std::string, std::string>> details;
  std::vector<Argument> arguments;
};

}  // namespace sonde::fatbin
