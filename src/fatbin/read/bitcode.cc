#include "fatbin/read/bitcode.h"

#include <algorithm>

namespace sonde::fatbin {
namespace {

constexpr uint32_t kModuleBlock = 8;
constexpr uint32_t kStringBlock = 23;

struct Block {
  uint32_t id = 0;
  unsigned code_width = 0;
  Bytes content;
};

// At the top level, a block's header is one word and its length another.
std::vector<Block> top_blocks(Bytes bytes) {
  std::vector<Block> blocks;
  for (Cursor cursor(bytes, 4); cursor.remaining() >= 8;) {
    const uint32_t header = cursor.u32();
    const Block block{header >> 2 & 255, header >> 10 & 15,
                      cursor.bytes(uint64_t{4} * cursor.u32())};
    if (header % 4 != 1 || header >> 14 != 0 || block.id < 8 || block.id > 31 ||
        block.code_width < 2 || !cursor.ok())
      break;
    blocks.push_back(block);
  }
  return blocks;
}

// Reads a block's own records, and skips the blocks inside it.
class RecordReader {
 public:
  RecordReader(const std::string& name, const Block& block) : name_(name), block_(block) {}

  // The code and then the operands; empty at the end.
  std::vector<uint64_t> next() {
    while (true) {
      const uint64_t id = fixed(block_.code_width);
      if (id == 0) return {};
      if (id == 1) skip_block();
      if (id == 2) define_abbreviation();
      if (id == 3) return plain_record();
      if (id > 3) return abbreviated_record(id - 4);
    }
  }

  Bytes blob;  // Of the last record that had one.

 private:
  enum Encoding : uint8_t { kLiteral, kFixed, kVariable, kArray, kCharacter, kBlob };
  struct Operand {
    uint64_t encoding;
    uint64_t value;
  };

  void require(bool condition) const {
    if (!condition) fail("{}: the bitcode is damaged", name_);
  }
  uint64_t bits_left() const { return 8 * block_.content.size() - bit_; }

  uint64_t fixed(uint64_t width) {
    require(width <= 64 && width <= bits_left());
    uint64_t value = 0;
    for (uint64_t i = 0; i < width; ++i, ++bit_)
      value |= uint64_t{(block_.content[bit_ / 8] >> bit_ % 8) & 1U} << i;
    return value;
  }

  uint64_t variable(uint64_t width) {
    require(width >= 2 && width <= 32);
    uint64_t value = 0;
    for (uint64_t shift = 0, more = 1; more != 0; shift += width - 1) {
      const uint64_t chunk = fixed(width);
      more = chunk >> (width - 1);
      if (shift < 64) value |= (chunk ^ more << (width - 1)) << shift;
    }
    return value;
  }

  Bytes aligned_bytes(uint64_t size) {
    bit_ = align_up(bit_, 32);
    require(size <= bits_left() / 8);
    const Bytes bytes = block_.content.subspan(bit_ / 8, size);
    bit_ = align_up(bit_ + 8 * size, 32);
    return bytes;
  }

  void skip_block() {
    variable(8);
    variable(4);
    aligned_bytes(uint64_t{4} * Cursor(aligned_bytes(4)).u32());
  }

  void define_abbreviation() {
    const uint64_t count = variable(5);
    require(count > 0 && count <= 64);
    for (Operand& operand : abbreviations_.emplace_back(count)) {
      const bool is_literal = fixed(1) != 0;
      operand.encoding = is_literal ? uint64_t{kLiteral} : fixed(3);
      operand.value = is_literal ? variable(8) : operand.encoding <= kVariable ? variable(5) : 0;
    }
  }

  std::vector<uint64_t> plain_record() {
    std::vector<uint64_t> record = {variable(6)};
    for (uint64_t left = variable(6); left > 0; --left) record.push_back(variable(6));
    return record;
  }

  uint64_t scalar(const Operand& operand) {
    if (operand.encoding == kLiteral) return operand.value;
    if (operand.encoding == kVariable && operand.value != 0) return variable(operand.value);
    return fixed(operand.encoding == kCharacter ? 6 : operand.value);
  }

  std::vector<uint64_t> abbreviated_record(uint64_t number) {
    require(number < abbreviations_.size());
    const std::vector<Operand>& operands = abbreviations_[number];
    std::vector<uint64_t> record;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].encoding == kBlob) {
        blob = aligned_bytes(variable(6));
      } else if (operands[i].encoding == kArray) {
        require(++i < operands.size());
        for (uint64_t left = variable(6), before = bit_; left > 0; --left) {
          record.push_back(scalar(operands[i]));
          require(bit_ > before);
        }
      } else {
        record.push_back(scalar(operands[i]));
      }
    }
    require(!record.empty());
    return record;
  }

  const std::string& name_;
  const Block& block_;
  uint64_t bit_ = 0;
  std::vector<std::vector<Operand>> abbreviations_;
};

}  // namespace

uint64_t bitcode_size(Bytes bytes) {
  const std::vector<Block> blocks = top_blocks(bytes);
  if (std::ranges::count(blocks, kModuleBlock, &Block::id) == 0) return 0;
  return blocks.back().content.data() + blocks.back().content.size() - bytes.data();
}

std::vector<Function> bitcode_functions(const std::string& name, Bytes bytes) {
  const std::vector<Block> blocks = top_blocks(bytes);
  const auto module = std::ranges::find(blocks, kModuleBlock, &Block::id);
  const auto strings = std::ranges::find(blocks, kStringBlock, &Block::id);
  if (module == blocks.end() || strings == blocks.end())
    fail("{}: the bitcode is cut off, or from before LLVM 5", name);
  RecordReader names(name, *strings);
  names.next();
  std::vector<Function> functions;
  RecordReader reader(name, *module);
  uint64_t name_bytes = 0;
  for (std::vector<uint64_t> record;
       !(record = reader.next()).empty() && name_bytes <= 2 * bytes.size();) {
    // A function: its name's place and size, its type, its convention, and whether it lacks a body.
    constexpr uint64_t kFunction = 8;
    if (record[0] != kFunction || record.size() < 6 || record[5] != 0) continue;
    const bool is_kernel =
        record[4] == 71 || record[4] == 76 || record[4] == 91;  // PTX, SPIR, AMDGPU.
    functions.push_back(
        {std::string(as_text(Cursor(names.blob, record[1]).bytes(record[2]))), is_kernel});
    name_bytes += functions.back().name.size();
  }
  return functions;
}

}  // namespace sonde::fatbin
