#include "dwarf/unit.h"

#include <algorithm>

#include "dwarf/constants.h"

namespace sonde::dwarf {
namespace {

constexpr int kLongestOriginChain = 16;

Language language_of(uint64_t code) {
  // clang-format off
  switch (code) {
    case 0x01: case 0x02: case 0x0c: case 0x15: case 0x1d: case 0x2c: return Language::c;
    case 0x04: case 0x19: case 0x1a: case 0x21: case 0x2a: case 0x2b: case 0x30:
      return Language::cpp;
    case 0x07: case 0x08: case 0x0e: case 0x22: case 0x23: case 0x2d: return Language::fortran;
    case 0x16: return Language::go;
    case 0x1c: return Language::rust;
    case 0x31: case 0x8001: return Language::assembly;
    default: return Language::unknown;
  }
  // clang-format on
}

bool is_indexed_address(uint16_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

}  // namespace

File::File(std::string path, Sections sections, Warnings& warnings)
    : path_(std::move(path)), sections_(std::move(sections)) {
  try {
    for (Cursor cursor(sections_.info); !cursor.at_end();) {
      // Linkers may pad between contributions.
      if (Cursor(cursor).u32() == 0) {
        cursor.skip(4);
        continue;
      }
      units_.emplace_back(*this, cursor);
      unit_ends_.push_back(cursor.offset());
    }
  } catch (const Error& error) {
    warnings.add(error.what());
  }
}

Unit* File::unit_containing(uint64_t offset) {
  const size_t index = std::ranges::upper_bound(unit_ends_, offset) - unit_ends_.begin();
  return index < units_.size() && units_[index].offset() <= offset ? &units_[index] : nullptr;
}

const AbbreviationTable& File::abbreviations(uint64_t offset, Encoding encoding) {
  std::unique_lock lock(mutex_);
  if (const auto found = tables_.find({offset, encoding}); found != tables_.end()) {
    return found->second;
  }
  lock.unlock();
  AbbreviationTable table(Cursor(sections_.abbrev, offset), encoding);
  lock.lock();
  return tables_.emplace(std::pair(offset, encoding), std::move(table)).first->second;
}

Unit::Unit(File& file, Cursor& cursor) : file_(file), offset_(cursor.offset()) {
  entries_ = take_unit(cursor, encoding_);
  encoding_.version = entries_.u16();
  if (encoding_.version >= 5) {
    type_ = entries_.u8();
    encoding_.address_size = entries_.u8();
    abbrev_offset_ = entries_.sized(encoding_.offset_size);
    if (type_ == DW_UT_skeleton || type_ == DW_UT_split_compile) header_id_ = entries_.u64();
    if (type_ == DW_UT_type || type_ == DW_UT_split_type) entries_.skip(8 + encoding_.offset_size);
  } else {
    type_ = DW_UT_compile;
    abbrev_offset_ = entries_.sized(encoding_.offset_size);
    encoding_.address_size = entries_.u8();
  }
  if (!entries_.ok() || encoding_.version < 2 || encoding_.version > 5 ||
      encoding_.address_size < 2 || encoding_.address_size > 8) {
    fail("{}: damaged unit header at .debug_info+{:#x}", file_.path(), offset_);
  }
}

bool Unit::can_hold_code() const { return type_ != DW_UT_type && type_ != DW_UT_split_type; }

void Unit::attach(Unit& skeleton, const PackageOffsets& offsets) {
  std::call_once(loaded_, [&] {
    // A split unit's tables begin right behind their headers, which DWARF 4's did not have.
    const uint64_t length_size = encoding_.offset_size == 8 ? 12 : 4;
    skeleton_ = &skeleton;
    abbrev_offset_ += offsets.abbrev;
    load_root();
    str_offsets_base_ = offsets.str_offsets + (encoding_.version >= 5 ? length_size + 4 : 0);
    rnglists_base_ = offsets.rnglists + length_size + 8;
    locations_base_ = offsets.locations + (encoding_.version >= 5 ? length_size + 8 : 0);
  });
}

void Unit::load_root() {
  if (const auto& partial = file_.sections().partial_info) partial->require(offset_);
  table_ = &file_.abbreviations(abbrev_offset_, encoding_);
  root_ = std::make_unique<Entry>();
  if (!read_entry(entries_.offset(), *root_)) root_->clear();
  str_offsets_base_ = (*root_)[kStrOffsetsBase].number;
  rnglists_base_ = (*root_)[kRangesBase].number;
  locations_base_ = (*root_)[kLocationsBase].number;
}

const Entry& Unit::root() {
  std::call_once(loaded_, [this] { load_root(); });
  return *root_;
}

const AbbreviationTable& Unit::abbreviations() {
  root();
  return *table_;
}

Language Unit::language() { return language_of(root()[kLanguage].number); }

Cursor Unit::abbreviation_bytes() {
  root();
  return Cursor(file_.sections().abbrev, abbrev_offset_);
}

Cursor Unit::location_list(Value value) {
  root();
  if (encoding_.version < 5) return Cursor(file_.sections().loc, locations_base_ + value.number);
  const Bytes section = file_.sections().loclists;
  if (value.form != DW_FORM_loclistx) return Cursor(section, value.number);
  Cursor slot(section, locations_base_ + value.number * encoding_.offset_size);
  return Cursor(section, locations_base_ + slot.sized(encoding_.offset_size));
}

std::optional<uint64_t> Unit::split_id() {
  if (header_id_ || !root().has(kDwoId)) return header_id_;
  return root()[kDwoId].number;
}

bool Unit::read_entry(uint64_t offset, Entry& entry) const {
  Cursor cursor = entries_;
  cursor.skip(offset - cursor.offset());
  const Abbreviation* abbreviation = table_->find(cursor.uleb());
  if (abbreviation != nullptr) table_->read(*abbreviation, cursor, entry);
  return abbreviation != nullptr && cursor.ok();
}

std::string_view Unit::string(Value value) {
  const Sections& sections = file_.sections();
  switch (value.form) {
    case DW_FORM_string: return Cursor(sections.info, value.number).string();
    case DW_FORM_strp: return Cursor(sections.str, value.number).string();
    case DW_FORM_line_strp: return Cursor(sections.line_str, value.number).string();
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      if (file_.supplement == nullptr) return {};
      return Cursor(file_.supplement->sections().str, value.number).string();
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
      root();
      Cursor slot(sections.str_offsets, str_offsets_base_ + value.number * encoding_.offset_size);
      const uint64_t offset = slot.sized(encoding_.offset_size);
      return slot.ok() ? Cursor(sections.str, offset).string() : std::string_view();
    }
    default: return {};
  }
}

uint64_t Unit::indexed_address(uint64_t index) {
  Unit& owner = main_unit();
  const uint64_t offset = owner.root()[kAddrBase].number + index * encoding_.address_size;
  Cursor slot(owner.file_.sections().addr, offset);
  const uint64_t found = slot.sized(encoding_.address_size);
  if (!slot.ok()) fail("{}: no address at .debug_addr+{:#x}", owner.file_.path(), offset);
  return found;
}

uint64_t Unit::address(Value value) {
  return is_indexed_address(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::read_ranges(const Entry& entry, std::vector<Range>& ranges) {
  if (entry.has(kRanges) && encoding_.version >= 5) {
    read_range_list(entry[kRanges], ranges);
  } else if (entry.has(kRanges)) {
    const uint64_t base = skeleton_ != nullptr ? skeleton_->root()[kRangesBase].number : 0;
    main_unit().read_range_pairs(base + entry[kRanges].number, ranges);
  } else if (entry.has(kLowPc) && entry.has(kHighPc)) {
    const uint64_t low = address(entry[kLowPc]);
    const Value high = entry[kHighPc];
    const bool is_length = high.form != DW_FORM_addr && !is_indexed_address(high.form);
    ranges.push_back({low, is_length ? low + high.number : address(high)});
  }
}

void Unit::read_range_pairs(uint64_t offset, std::vector<Range>& ranges) {
  const uint64_t selects_base = ~uint64_t{0} >> (64 - 8 * encoding_.address_size);
  uint64_t base = address(root()[kLowPc]);
  for (Cursor cursor(file_.sections().ranges, offset);;) {
    const uint64_t begin = cursor.sized(encoding_.address_size);
    const uint64_t end = cursor.sized(encoding_.address_size);
    if (!cursor.ok()) fail("{}: damaged list at .debug_ranges+{:#x}", file_.path(), offset);
    if (begin == 0 && end == 0) return;
    if (begin == selects_base) {
      base = end;
    } else {
      ranges.push_back({base + begin, base + end});
    }
  }
}

void Unit::read_range_list(Value value, std::vector<Range>& ranges) {
  const Bytes section = file_.sections().rnglists;
  uint64_t base = base_address();
  uint64_t offset = value.number;
  if (value.form == DW_FORM_rnglistx) {
    Cursor slot(section, rnglists_base_ + value.number * encoding_.offset_size);
    offset = rnglists_base_ + slot.sized(encoding_.offset_size);
  }
  Cursor cursor(section, offset);
  const auto next_indexed = [&] { return indexed_address(cursor.uleb()); };
  const auto next_address = [&] { return cursor.sized(encoding_.address_size); };
  const auto add_sized = [&](uint64_t begin) { ranges.push_back({begin, begin + cursor.uleb()}); };
  while (const uint8_t kind = cursor.u8()) {
    switch (kind) {
      case DW_RLE_base_addressx: base = next_indexed(); break;
      case DW_RLE_base_address: base = next_address(); break;
      case DW_RLE_startx_endx: ranges.push_back({next_indexed(), next_indexed()}); break;
      case DW_RLE_start_end: ranges.push_back({next_address(), next_address()}); break;
      case DW_RLE_startx_length: add_sized(next_indexed()); break;
      case DW_RLE_start_length: add_sized(next_address()); break;
      case DW_RLE_offset_pair:
        ranges.push_back({base + cursor.uleb(), base + cursor.uleb()});
        break;
      default: cursor.fail();
    }
  }
  if (!cursor.ok()) fail("{}: damaged list at .debug_rnglists+{:#x}", file_.path(), offset);
}

std::pair<Unit*, uint64_t> Unit::follow(Value reference) {
  switch (reference.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata: return {this, offset_ + reference.number};
    case DW_FORM_ref_addr: return {file_.unit_containing(reference.number), reference.number};
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
      if (file_.supplement == nullptr) return {};
      return {file_.supplement->unit_containing(reference.number), reference.number};
    default: return {};
  }
}

Function Unit::function_at(uint64_t offset) {
  Function function;
  Entry entry;
  Unit* unit = this;
  for (int hops = 0; unit != nullptr && hops < kLongestOriginChain; ++hops) {
    // After LTO, only the unit that a function came from knows its language.
    if (const Value language = unit->root()[kLanguage]) {
      function.language = language_of(language.number);
    }
    if (!unit->read_entry(offset, entry)) break;
    if (function.name.empty()) function.name = unit->string(entry[kName]);
    if (function.linkage_name.empty()) function.linkage_name = unit->string(entry[kLinkageName]);
    std::tie(unit, offset) = unit->follow(entry[kOrigin]);
  }
  return function;
}

}  // namespace sonde::dwarf
