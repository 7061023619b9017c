#include "dwarf/unit_code.h"

namespace sonde::dwarf {

Place UnitCode::call_place(const ScopeTree::Scope& scope) {
  if (scope.parent == kNoScope) return {};
  return {lines_.path(scope.call_file), scope.call_line, scope.call_column, scope.discriminator};
}

InlineChain UnitCode::lookup(uint64_t address) {
  InlineChain chain;
  Place place = lines_.place_before(lines_.row_after(address));
  const IntervalMap::Interval* innermost = tree_.innermost().find(address);
  if (innermost == nullptr) {
    if (place != Place{}) chain.push_back({{}, place});
    return chain;
  }
  for (uint32_t index = innermost->value; index != kNoScope;) {
    const ScopeTree::Scope& scope = tree_.scopes()[index];
    chain.push_back({unit_->function_at(scope.entry), place});
    place = call_place(scope);
    index = scope.parent;
  }
  return chain;
}

std::vector<Die> UnitCode::scopes_at(uint64_t address, Dies& dies) const {
  std::vector<Die> chain;
  const IntervalMap::Interval* innermost = tree_.innermost().find(address);
  for (uint32_t index = innermost != nullptr ? innermost->value : kNoScope; index != kNoScope;
       index = tree_.scopes()[index].parent) {
    if (!chain.emplace_back(dies.tree_of(*unit_).at(tree_.scopes()[index].entry))) return {};
  }
  return chain;
}

UnitAnswers UnitCode::answers(std::span<const Range> ranges) {
  UnitAnswers all;
  for (const ScopeTree::Scope& scope : tree_.scopes()) {
    all.scopes.push_back({unit_->function_at(scope.entry), call_place(scope), scope.parent});
  }
  const auto& rows = lines_.rows();
  const auto no_piece = tree_.innermost().pieces().end();
  for (const Range range : ranges) {
    size_t next_row = lines_.row_after(range.begin);
    auto piece = tree_.innermost().at_or_after(range.begin);
    for (uint64_t at = range.begin, end = 0; at < range.end; at = end) {
      const bool in_scope = piece != no_piece && piece->contains(at);
      end = range.end;
      if (next_row < rows.size()) end = std::min(end, rows[next_row].address);
      if (piece != no_piece) end = std::min(end, in_scope ? piece->end : piece->begin);
      const Place place = lines_.place_before(next_row);
      if (in_scope || place != Place{}) {
        all.rows.push_back({at, end, place, in_scope ? piece->value : kNoScope});
      }
      if (next_row < rows.size() && rows[next_row].address == end) ++next_row;
      if (in_scope && piece->end == end) ++piece;
    }
  }
  return all;
}

std::vector<Range> UnitCode::coverage() const {
  std::vector<Range> ranges(tree_.innermost().pieces().begin(), tree_.innermost().pieces().end());
  bool in_gap = true;
  for (const LineTable::Row& row : lines_.rows()) {
    if (in_gap) ranges.push_back({row.address, row.address});
    ranges.back().end = row.address;
    in_gap = row.file == LineTable::kGap;
  }
  return ranges;
}

}  // namespace sonde::dwarf
