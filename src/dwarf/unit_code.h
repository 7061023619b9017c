#pragma once

#include "dwarf/line_table.h"
#include "dwarf/scope_tree.h"
#include "dwarf/variables/die.h"

namespace sonde::dwarf {

// A unit's lines and scopes, joined into answers. One thread at a time may use it.
class UnitCode {
 public:
  // `unit` holds the scopes' entries, and is null if there are lines only.
  UnitCode(LineTable lines, ScopeTree tree, Unit* unit)
      : lines_(std::move(lines)), tree_(std::move(tree)), unit_(unit) {}

  InlineChain lookup(uint64_t address);

  // The entries of the same chain.
  std::vector<Die> scopes_at(uint64_t address, Dies& dies) const;

  // The answers within `ranges`, which are ascending. Their strings live as long as this object.
  UnitAnswers answers(std::span<const Range> ranges);

  // The addresses that have a line or a scope.
  std::vector<Range> coverage() const;

 private:
  Place call_place(const ScopeTree::Scope& scope);

  LineTable lines_;
  ScopeTree tree_;
  Unit* unit_;
};

}  // namespace sonde::dwarf
