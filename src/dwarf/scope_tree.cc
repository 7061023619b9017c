#include "dwarf/scope_tree.h"

#include "dwarf/constants.h"

namespace sonde::dwarf {

class ScopeTree::Builder {
 public:
  Builder(Unit& unit, const LiveCode& live, std::vector<Scope>& scopes)
      : unit_(unit), live_(live), scopes_(scopes), cursor_(unit.entries()) {}

  void walk() {
    const AbbreviationTable& table = unit_.abbreviations();
    std::vector<uint32_t> enclosing = {kNoScope};
    while (!cursor_.at_end()) {
      const uint64_t offset = cursor_.offset();
      const uint64_t code = cursor_.uleb();
      if (code == 0) {
        if (enclosing.size() > 1) enclosing.pop_back();
        continue;
      }
      const Abbreviation* abbreviation = table.find(code);
      if (abbreviation == nullptr) damaged(offset);
      uint32_t scope = enclosing.back();
      if (abbreviation->has_code) {
        table.read(*abbreviation, cursor_, entry_);
        scope = abbreviation->tag == DW_TAG_subprogram ? add_function(offset)
                                                       : add_inlined(offset, scope);
      } else {
        table.skip(*abbreviation, cursor_, entry_);
      }
      if (!cursor_.ok() || enclosing.size() > kDeepestNesting) damaged(offset);
      if (abbreviation->has_children) enclosing.push_back(scope);
    }
  }

  std::vector<IntervalMap::Interval> intervals;

 private:
  static constexpr size_t kDeepestNesting = 4096;

  [[noreturn]] void damaged(uint64_t offset) const {
    fail("{}: damaged entry at .debug_info+{:#x}", unit_.file().path(), offset);
  }

  uint32_t add_function(uint64_t offset) {
    read_ranges(offset);
    std::erase_if(ranges_, [this](Range range) { return !live_.holds(range); });
    return add({offset});
  }

  // Calls inlined into a dropped function go with it.
  uint32_t add_inlined(uint64_t offset, uint32_t parent) {
    if (parent == kNoScope) return kNoScope;
    read_ranges(offset);
    const auto number = [this](Field field) { return static_cast<uint32_t>(entry_[field].number); };
    const uint32_t scope = add({offset, parent, number(kCallFile), number(kCallLine),
                                number(kCallColumn), number(kDiscriminator)});
    return scope == kNoScope ? parent : scope;
  }

  void read_ranges(uint64_t offset) {
    ranges_.clear();
    unit_.read_ranges(entry_, ranges_);
    // Entries that all name one long list would take memory out of proportion to the file.
    if (intervals.size() > unit_.entries().remaining() * 4 + 65536) damaged(offset);
  }

  uint32_t add(const Scope& scope) {
    if (ranges_.empty()) return kNoScope;
    const auto index = static_cast<uint32_t>(scopes_.size());
    scopes_.push_back(scope);
    for (const Range range : ranges_) intervals.push_back({range, index});
    return index;
  }

  Unit& unit_;
  const LiveCode& live_;
  std::vector<Scope>& scopes_;
  Cursor cursor_;
  Entry entry_;
  std::vector<Range> ranges_;
};

ScopeTree::ScopeTree(Unit& unit, const LiveCode& live, Warnings& warnings) {
  Builder builder(unit, live, scopes_);
  try {
    builder.walk();
  } catch (const Error& error) {
    warnings.add(error.what());
  }
  scopes_.shrink_to_fit();
  innermost_ = IntervalMap(std::move(builder.intervals));
}

}  // namespace sonde::dwarf
