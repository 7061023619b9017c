#include "dwarf/abbreviations.h"

#include <algorithm>

#include "dwarf/constants.h"

namespace sonde::dwarf {
namespace {

// Values of no size could otherwise make each byte of a unit cost unbounded work.
constexpr int kMostAttributes = 256;

Field field_of(uint64_t attribute) {
  switch (attribute) {
    case DW_AT_name: return kName;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name: return kLinkageName;
    case DW_AT_abstract_origin:
    case DW_AT_specification: return kOrigin;
    case DW_AT_low_pc: return kLowPc;
    case DW_AT_high_pc: return kHighPc;
    case DW_AT_ranges: return kRanges;
    case DW_AT_call_file: return kCallFile;
    case DW_AT_call_line: return kCallLine;
    case DW_AT_call_column: return kCallColumn;
    case DW_AT_GNU_discriminator: return kDiscriminator;
    case DW_AT_stmt_list: return kStmtList;
    case DW_AT_language: return kLanguage;
    case DW_AT_comp_dir: return kCompDir;
    case DW_AT_loclists_base: return kLocationsBase;
    case DW_AT_str_offsets_base: return kStrOffsetsBase;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base: return kAddrBase;
    case DW_AT_rnglists_base:
    case DW_AT_GNU_ranges_base: return kRangesBase;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name: return kDwoName;
    case DW_AT_GNU_dwo_id: return kDwoId;
    default: return kFieldCount;
  }
}

}  // namespace

AbbreviationTable::AbbreviationTable(Cursor cursor, Encoding encoding) : encoding_(encoding) {
  while (const uint64_t code = cursor.uleb()) {
    Abbreviation abbreviation;
    abbreviation.code = code;
    abbreviation.tag = cursor.uleb();
    abbreviation.has_children = cursor.u8() != 0;
    compile(cursor, abbreviation);
    if (cursor.ok()) list_.push_back(abbreviation);
  }
  if (!std::ranges::is_sorted(list_, {}, &Abbreviation::code)) {
    std::ranges::sort(list_, {}, &Abbreviation::code);
  }
}

void AbbreviationTable::compile(Cursor& cursor, Abbreviation& abbreviation) {
  const bool is_function =
      abbreviation.tag == DW_TAG_subprogram || abbreviation.tag == DW_TAG_inlined_subroutine;
  abbreviation.first_step = steps_.size();
  Step step;
  for (int count = 0;; ++count) {
    if (count == kMostAttributes) cursor.fail();
    const uint64_t attribute = cursor.uleb();
    step.form = cursor.uleb();
    if (attribute == 0 && step.form == 0) break;
    if (step.form == DW_FORM_implicit_const) step.constant = cursor.sleb();
    step.field = field_of(attribute);
    abbreviation.has_code |= is_function && (step.field == kLowPc || step.field == kRanges);
    const std::optional<uint8_t> size = fixed_size(step.form, encoding_);
    if (abbreviation.size != Abbreviation::kVaries) {
      abbreviation.size = size ? abbreviation.size + *size : Abbreviation::kVaries;
    }
    if (size && step.field == kFieldCount) {
      step.leap += *size;
    } else {
      steps_.push_back(step);
      step = {};
    }
  }
  if (step.leap != 0) steps_.push_back(step);
  abbreviation.step_count = steps_.size() - abbreviation.first_step;
}

const Abbreviation* AbbreviationTable::search(uint64_t code) const {
  const auto found = std::ranges::lower_bound(list_, code, {}, &Abbreviation::code);
  return found != list_.end() && found->code == code ? &*found : nullptr;
}

void AbbreviationTable::read(const Abbreviation& abbreviation, Cursor& cursor, Entry& entry) const {
  entry.clear();
  for (const Step& step :
       std::span(steps_).subspan(abbreviation.first_step, abbreviation.step_count)) {
    cursor.skip(step.leap);
    if (step.form == 0) continue;
    Value value = read_value(cursor, step.form, encoding_);
    if (step.form == DW_FORM_implicit_const) value.number = step.constant;
    if (step.field != kFieldCount) entry.set(step.field, value);
  }
}

}  // namespace sonde::dwarf
