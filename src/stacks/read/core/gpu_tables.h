// A GPU core dump's tables, as cudacoredump.h has them. Each is a section, which belongs to a row
// of another: devices have multiprocessors, those have blocks, those warps, and those lanes.
#pragma once

#include <map>

#include "elf/image.h"

namespace sonde::stacks::gpu {

using Index = std::array<uint32_t, 3>;

constexpr uint32_t kRelocatedCode = SHT_LOUSER + 7;

// Each is the start of its row, since later drivers add fields.
struct Device {
  static constexpr uint32_t kType = SHT_LOUSER + 9;
  std::array<uint64_t, 3> names;
  uint32_t number;
};

struct Grid {
  static constexpr uint32_t kType = SHT_LOUSER + 12;
  uint64_t id;
  uint64_t context;
  uint64_t function;
  uint64_t entry;
};

struct Multiprocessor {
  static constexpr uint32_t kType = SHT_LOUSER + 11;
  uint64_t id;
  // From driver 555 on. They tell of a fault whose warp has exited.
  uint32_t exception;
  uint32_t has_error_pc;
  uint64_t error_pc;
};

struct Block {
  static constexpr uint32_t kType = SHT_LOUSER + 13;
  uint64_t grid;
  Index index;
};

struct Warp {
  static constexpr uint32_t kType = SHT_LOUSER + 14;
  uint64_t error_pc;
  uint32_t id;
  uint32_t valid_lanes;
  uint32_t active_lanes;
  uint32_t is_broken;
  uint32_t has_error_pc;
};

struct Lane {
  static constexpr uint32_t kType = SHT_LOUSER + 15;
  uint64_t pc;
  uint64_t offset;
  uint32_t id;
  Index thread;
  uint32_t exception;
};

struct Caller {
  static constexpr uint32_t kType = SHT_LOUSER + 8;
  uint64_t offset;
  uint64_t address;
  uint32_t level;  // From 0, the innermost.
};

struct Metadata {
  static constexpr uint32_t kType = SHT_LOUSER + 22;
  uint64_t writer;
  std::array<uint32_t, 4> versions;
  uint32_t flags;
  uint32_t time_s;
};

struct RowId {
  uint32_t section = 0;  // 0 for the dump itself.
  uint32_t number = 0;
};

template <typename Fields>
struct Row : Fields {
  RowId row;
};

class Tables {
 public:
  explicit Tables(const elf::Image& image) : image_(image) {
    for (const elf::Section& section : image.sections()) {
      const bool is_top = section.type == Device::kType || section.type == Metadata::kType;
      children_.try_emplace({section.type, is_top ? 0 : section.link, is_top ? 0 : section.info},
                            &section);
    }
  }

  // Fields that the driver did not have yet are 0. Throws Error if the table is cut off.
  template <typename Fields>
  std::vector<Row<Fields>> rows(RowId parent = {}) const {
    const auto found = children_.find({Fields::kType, parent.section, parent.number});
    if (found == children_.end() || found->second->entry_size < sizeof(uint32_t)) return {};
    const elf::Section& section = *found->second;
    const Blob table = image_.stored(section);
    std::vector<Row<Fields>> all(table.bytes.size() / section.entry_size);
    for (uint32_t i = 0; i < all.size(); ++i) {
      Fields fields = {};
      std::memcpy(&fields, &table.bytes[i * section.entry_size],
                  std::min<size_t>(sizeof fields, section.entry_size));
      all[i] = {fields, {section.index, i}};
    }
    return all;
  }

 private:
  const elf::Image& image_;
  std::map<std::array<uint32_t, 3>, const elf::Section*> children_;
};

}  // namespace sonde::stacks::gpu
