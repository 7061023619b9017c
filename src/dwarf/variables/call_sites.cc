#include "dwarf/variables/call_sites.h"

#include <algorithm>

#include "unwind/operations.h"

namespace sonde::dwarf {
namespace {

Datum either(Die die, Attribute standard, Attribute early) {
  const Datum datum = die.own(standard);
  return datum ? datum : die.own(early);
}

void list_call_sites(Die scope, std::vector<Die>& sites, int depth = 0) {
  for (const Die die : scope.children()) {
    const uint16_t tag = die.tag();
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) sites.push_back(die);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < 256)
      list_call_sites(die, sites, depth + 1);
  }
}

Die callee_of(Die site) {
  return site.dies().referred_to(either(site, DW_AT_call_origin, DW_AT_abstract_origin));
}

std::string symbol_of(Die function) {
  const Datum name = function[DW_AT_linkage_name];
  return name ? std::string(name.unit->string(name)) : function.qualified_name();
}

// A function's clones have its name, but their own arguments.
bool is_same_function(Die callee, Die function) {
  if (!callee.ranges().empty()) return callee == function;
  return symbol_of(callee) == symbol_of(function);
}

// After such a call, what the caller passed is no longer what this frame was entered with. A call
// through a pointer may lead anywhere; one into another library is taken not to come back.
bool may_call_itself_last(Die function) {
  constexpr size_t kMostFollowed = 64;
  std::vector<Die> reached = {function};
  for (size_t i = 0; i < reached.size(); ++i) {
    std::vector<Die> sites;
    list_call_sites(reached[i], sites);
    for (const Die site : sites) {
      if (!either(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call)) continue;
      const Die callee = callee_of(site);
      if (!callee || is_same_function(callee, function) || reached.size() > kMostFollowed)
        return true;
      const Die body = site.dies().definition_of(callee);
      if (body && std::ranges::count(reached, body) == 0) reached.push_back(body);
    }
  }
  return false;
}

template <typename Matches>
Die find_argument(Die call_site, const Matches& matches) {
  const std::vector<Die> arguments = call_site.children();
  const auto found = std::ranges::find_if(arguments, matches);
  return found == arguments.end() ? Die() : *found;
}

}  // namespace

Die call_site_of(const Frame& frame,
                 const std::function<Known<uint64_t>(const Datum&)>& evaluate_target) {
  const Frame* caller = frame.caller;
  if (caller == nullptr || caller->is_interrupted || caller->scopes.empty() || frame.scopes.empty())
    return {};
  std::vector<Die> sites;
  list_call_sites(caller->scopes.back(), sites);
  const auto site = std::ranges::find_if(sites, [&](Die die) {
    const Datum behind = either(die, DW_AT_call_return_pc, DW_AT_low_pc);
    return behind && behind.unit->address(behind) == caller->pc() + 1;
  });
  const Die function = frame.scopes.back();
  if (site == sites.end() || may_call_itself_last(function)) return {};
  if (const Die callee = callee_of(*site))
    return is_same_function(callee, function) ? *site : Die();
  const Known<uint64_t> target =
      evaluate_target(either(*site, DW_AT_call_target, DW_AT_GNU_call_site_target));
  const std::vector<Range> code = function.ranges();
  return target && !code.empty() && target.value == code[0].begin + frame.bias ? *site : Die();
}

Die argument_in(Die call_site, uint64_t register_number) {
  return find_argument(call_site, [&](Die die) {
    return register_named_by(die.own(DW_AT_location).block) == register_number;
  });
}

Die argument_for(Die call_site, Die parameter) {
  return find_argument(call_site, [&](Die die) {
    return parameter && die.dies().referred_to(
                            either(die, DW_AT_call_parameter, DW_AT_abstract_origin)) == parameter;
  });
}

std::optional<uint64_t> register_named_by(Bytes code) {
  using enum unwind::ExpressionOpcode;
  Cursor cursor(code);
  const uint8_t opcode = cursor.u8();
  if (opcode >= DW_OP_reg0 && opcode < DW_OP_breg0) return opcode - DW_OP_reg0;
  if (opcode == DW_OP_regx || opcode == DW_OP_regval_type || opcode == DW_OP_GNU_regval_type)
    return cursor.uleb();
  return std::nullopt;
}

}  // namespace sonde::dwarf
