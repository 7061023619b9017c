// An ELF32 or ELF64 file of any little-endian machine.
#pragma once

#include <elf.h>

#include <memory>
#include <string>
#include <vector>

#include "base/file.h"

namespace sonde::elf {

struct Section {
  std::string_view name;
  uint32_t index = 0;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;  // See Image::is_unlinked().
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  uint64_t entry_size = 0;  ///< Of a table's rows.

  bool is_code() const { return (flags & SHF_EXECINSTR) != 0 && size > 0; }
};

struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

struct Symbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t section = 0;  // 0 if it is undefined or absolute.
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
};

class Image {
 public:
  // Both throw Error if the header is not that of a supported file. Damage to the tables behind
  // the header leaves them empty and is described by damage().
  static std::shared_ptr<const Image> open(const std::string& path);
  Image(std::string path, Blob content);

  const std::string& path() const { return path_; }
  Bytes bytes() const { return content_.bytes; }
  const std::string& damage() const { return damage_; }
  bool is_64_bit() const { return is_64_bit_; }
  uint16_t type() const { return type_; }
  uint16_t machine() const { return machine_; }
  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Segment>& segments() const { return segments_; }

  // True for objects and for device code whose functions all start at address 0. Their sections
  // are given consecutive addresses here, code first, and their DWARF needs relocating.
  bool is_unlinked() const { return is_unlinked_; }

  // Null if there is no such section or it has no content in this file.
  const Section* find_section(std::string_view name) const;
  const Section* find_section_of_type(uint32_t type) const;

  // The bytes as stored. Throws Error if they lie outside the file.
  Blob stored(const Section& section) const;

  // The same for a segment, cut short where the file is.
  Bytes stored(const Segment& segment) const;

  // The file's bytes from a link-time address to the end of their segment; empty if it has none.
  Bytes at_address(uint64_t address) const;

  // Lets go of the memory behind stored bytes that are not needed again soon.
  void release(Bytes stored) const;

  std::vector<Symbol> symbols(const Section& table) const;

  // In hex; empty if there is none.
  std::string build_id() const;
  uint64_t fingerprint() const;

 private:
  template <typename Header, typename SectionHeader, typename SegmentHeader>
  void read_tables();
  template <typename Raw>
  std::vector<Raw> read_table(uint64_t offset, uint64_t count, uint64_t stride, const char* what);
  template <typename Raw>
  std::vector<Symbol> read_symbols(const Section& table) const;
  void place_sections();

  std::string path_;
  Blob content_;
  std::string damage_;
  bool is_mapped_ = false;
  bool is_64_bit_ = false;
  bool is_unlinked_ = false;
  uint16_t type_ = 0;
  uint16_t machine_ = 0;
  std::vector<Section> sections_;
  std::vector<Segment> segments_;
};

using ImagePtr = std::shared_ptr<const Image>;

// "x86-64", or "machine 243" for the less usual ones.
std::string machine_name(uint16_t machine);

}  // namespace sonde::elf
