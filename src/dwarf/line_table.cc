#include "dwarf/line_table.h"

#include <algorithm>

#include "base/file.h"
#include "dwarf/constants.h"

namespace sonde::dwarf {

class LineTable::Decoder {
 public:
  Decoder(LineTable& table, const File& file, Unit* unit, const LiveCode& live)
      : table_(table), file_(file), unit_(unit), live_(live) {}

  bool decode(Cursor section) {
    cursor_ = take_unit(section, encoding_);
    if (read_header()) {
      while (!cursor_.at_end()) step();
    }
    table_.rows_.resize(sequence_start_);
    order_sequences();
    return cursor_.ok();
  }

 private:
  struct Sequence {
    Range range;
    size_t first_row;
    size_t end_row;
  };

  bool read_header() {
    encoding_.version = cursor_.u16();
    if (encoding_.version >= 5) {
      encoding_.address_size = cursor_.u8();
      cursor_.skip(1);  // The segment selector's size.
    }
    Cursor header = cursor_.take(cursor_.sized(encoding_.offset_size));
    instruction_size_ = header.u8();
    header.skip(encoding_.version >= 4 ? 2 : 1);  // Operations per instruction; is_stmt.
    line_base_ = header.read<int8_t>();
    line_range_ = header.u8();
    opcode_base_ = header.u8();
    operand_counts_ = header.bytes(opcode_base_ - 1);
    if (encoding_.version >= 5) {
      read_names(header, table_.directories_);
      read_names(header, table_.files_);
    } else {
      read_old_names(header);
    }
    if (!header.ok() || line_range_ == 0 || encoding_.version < 2 || encoding_.version > 5) {
      cursor_.fail();
    }
    return cursor_.ok();
  }

  // Before version 5, entry 0 of both lists is implied.
  void read_old_names(Cursor& header) {
    table_.directories_.push_back({table_.compile_directory_});
    for (auto name = header.string(); !name.empty(); name = header.string()) {
      table_.directories_.push_back({name});
    }
    table_.files_.emplace_back();
    while (read_old_file(header)) {
    }
  }

  bool read_old_file(Cursor& cursor) {
    const std::string_view name = cursor.string();
    if (name.empty()) return false;
    table_.files_.push_back({name, cursor.uleb()});
    cursor.uleb();  // The time.
    cursor.uleb();  // The size.
    return true;
  }

  void read_names(Cursor& header, std::vector<Name>& names) {
    std::vector<std::pair<uint64_t, uint64_t>> formats(header.u8());
    for (auto& format : formats) format = {header.uleb(), header.uleb()};
    uint64_t count = header.uleb();
    if (count > header.remaining()) header.fail();
    for (; count > 0 && header.ok(); --count) {
      Name& name = names.emplace_back();
      for (const auto& [content, form] : formats) {
        const Value value = read_value(header, form, encoding_);
        if (content == DW_LNCT_path) name.text = string(value);
        if (content == DW_LNCT_directory_index) name.directory = value.number;
      }
    }
  }

  std::string_view string(Value value) const {
    const Sections& sections = file_.sections();
    if (value.form == DW_FORM_string) return Cursor(sections.line, value.number).string();
    if (value.form == DW_FORM_line_strp) return Cursor(sections.line_str, value.number).string();
    return unit_ != nullptr ? unit_->string(value) : std::string_view();
  }

  void step() {
    const uint8_t opcode = cursor_.u8();
    if (opcode >= opcode_base_) {
      const uint8_t special = opcode - opcode_base_;
      advance(special / line_range_);
      row_.line += line_base_ + special % line_range_;
      emit();
      return;
    }
    switch (opcode) {
      case DW_LNS_extended: step_extended(cursor_.take(cursor_.uleb())); break;
      case DW_LNS_copy: emit(); break;
      case DW_LNS_advance_pc: advance(cursor_.uleb()); break;
      case DW_LNS_advance_line: row_.line += static_cast<uint32_t>(cursor_.sleb()); break;
      case DW_LNS_set_file: row_.file = cursor_.uleb(); break;
      case DW_LNS_set_column: row_.column = cursor_.uleb(); break;
      case DW_LNS_const_add_pc: advance((255 - opcode_base_) / line_range_); break;
      case DW_LNS_fixed_advance_pc: row_.address += cursor_.u16(); break;
      default:
        for (int i = 0; i < operand_counts_[opcode - 1]; ++i) cursor_.uleb();
    }
  }

  void step_extended(Cursor operands) {
    switch (operands.u8()) {
      case DW_LNE_end_sequence: end_sequence(); break;
      case DW_LNE_set_address: row_.address = operands.sized(operands.remaining()); break;
      case DW_LNE_define_file: read_old_file(operands); break;
      case DW_LNE_set_discriminator: row_.discriminator = operands.uleb(); break;
      default: break;
    }
  }

  void advance(uint64_t instructions) { row_.address += instructions * instruction_size_; }

  // Of several rows at one address, the last describes the instruction.
  void emit() {
    std::vector<Row>& rows = table_.rows_;
    if (rows.size() == sequence_start_ || rows.back().address < row_.address) {
      rows.push_back(row_);
    } else if (rows.back().address == row_.address) {
      rows.back() = row_;
    }
    row_.discriminator = 0;
  }

  void end_sequence() {
    std::vector<Row>& rows = table_.rows_;
    row_.file = kGap;
    emit();
    const Range range{rows[sequence_start_].address, rows.back().address};
    if (rows.back().file == kGap && live_.holds(range)) {
      sequences_.push_back({range, sequence_start_, rows.size()});
      sequence_start_ = rows.size();
    }
    rows.resize(sequence_start_);
    row_ = kFirstRow;
  }

  // Sequences overlap where the linker folded identical functions; the first one stays.
  void order_sequences() {
    std::ranges::stable_sort(sequences_, {}, [](const Sequence& s) { return s.range.begin; });
    std::vector<Row> ordered;
    ordered.reserve(table_.rows_.size());
    for (const Sequence& sequence : sequences_) {
      if (!ordered.empty() && ordered.back().address > sequence.range.begin) continue;
      if (!ordered.empty() && ordered.back().address == sequence.range.begin) ordered.pop_back();
      ordered.insert(ordered.end(), table_.rows_.data() + sequence.first_row,
                     table_.rows_.data() + sequence.end_row);
    }
    table_.rows_ = std::move(ordered);
  }

  static constexpr Row kFirstRow = {0, 1, 1, 0, 0};

  LineTable& table_;
  const File& file_;
  Unit* unit_;
  const LiveCode& live_;
  Cursor cursor_;
  Encoding encoding_;
  uint8_t instruction_size_ = 0;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 0;
  uint8_t opcode_base_ = 0;
  Bytes operand_counts_;
  Row row_ = kFirstRow;
  size_t sequence_start_ = 0;
  std::vector<Sequence> sequences_;
};

LineTable::LineTable(const File& file, uint64_t offset, Unit* unit, const LiveCode& live,
                     Warnings& warnings) {
  if (unit != nullptr) compile_directory_ = unit->string(unit->root()[kCompDir]);
  if (!Decoder(*this, file, unit, live).decode(Cursor(file.sections().line, offset))) {
    warnings.add(fmt::format("{}: damaged line table at .debug_line+{:#x}", file.path(), offset));
  }
}

size_t LineTable::row_after(uint64_t address) const {
  return std::ranges::upper_bound(rows_, address, {}, &Row::address) - rows_.begin();
}

Place LineTable::place_before(size_t index) {
  if (index == 0 || rows_[index - 1].file == kGap) return {};
  const Row& row = rows_[index - 1];
  return {path(row.file), row.line, row.column, row.discriminator};
}

std::string_view LineTable::path(uint32_t file) {
  if (file >= files_.size() || files_[file].text.empty()) return {};
  Name& name = files_[file];
  if (name.path.empty()) {
    const std::string_view directory =
        name.directory < directories_.size() ? directories_[name.directory].text : "";
    name.path = join_path(directory, name.text);
    // Directory 0 is the compile directory itself.
    if (name.directory != 0 || directory.empty()) {
      name.path = join_path(compile_directory_, name.path);
    }
  }
  return name.path;
}

}  // namespace sonde::dwarf
