#include "symbols/variables/variables.h"

#include <algorithm>

#include "symbols/variables/printer.h"

namespace sonde::symbols {
namespace {

constexpr size_t kMostVariables = 256;

bool is_variable(Die die) {
  using enum dwarf::Attribute;
  const bool is_kind = die.tag() == dwarf::DW_TAG_formal_parameter ||
                       die.tag() == dwarf::DW_TAG_variable || die.tag() == dwarf::DW_TAG_constant;
  const std::string_view name = is_kind ? die.name() : "";
  // Some of what a compiler makes stands for the user's: `this`, and gfortran's results and arrays.
  const bool is_internal =
      die[DW_AT_artificial] && (name.starts_with('_') || name.find('.') != name.npos);
  return !name.empty() && !die.own(DW_AT_declaration) &&
         (!is_internal || name.starts_with("__result_"));
}

// An optimized function may leave out variables that its abstract entry has.
std::vector<Die> own_variables(Die scope) {
  std::vector<Die> found;
  const auto add_children = [&](Die parent) {
    for (const Die die : parent.children()) {
      const bool is_group = die.tag() == dwarf::DW_TAG_GNU_formal_parameter_pack ||
                            die.tag() == dwarf::DW_TAG_common_block;
      for (const Die one : is_group ? die.children() : std::vector{die}) {
        if (found.size() < kMostVariables && is_variable(one) &&
            (parent == scope || std::ranges::count(found, one.name(), &Die::name) == 0))
          found.push_back(one);
      }
    }
  };
  add_children(scope);
  add_children(scope.dies().referred_to(scope.own(dwarf::DW_AT_abstract_origin)));
  return found;
}

void list_variables(Die scope, uint64_t pc, std::vector<Die>& found, int depth = 0) {
  for (const Die block : scope.children()) {
    if (block.tag() != dwarf::DW_TAG_lexical_block || depth > 64 || found.size() > kMostVariables)
      continue;
    const std::vector<Range> ranges = block.ranges();
    const bool has_no_code = ranges.empty() && !block.own(dwarf::DW_AT_ranges);
    if (has_no_code || std::ranges::any_of(ranges, [&](Range range) { return range.contains(pc); }))
      list_variables(block, pc, found, depth + 1);
  }
  std::ranges::copy(own_variables(scope), std::back_inserter(found));
}

Object object_of(Die variable, const dwarf::Frame& frame) {
  return {variable.type(), storage_of(variable, frame), &frame};
}

Variable describe(std::string_view name, const Object& object, Variable::Kind kind) {
  std::string text = ValuePrinter::text_of(object);
  return {std::string(name), type_text(object.type),
          text == kOptimizedOut ? std::nullopt : std::optional(std::move(text)), kind};
}

// A module's variables are in its own unit, which the user's only names.
Die imported_variable(Die scope, std::string_view name) {
  for (; scope; scope = scope.parent()) {
    for (const Die die : scope.children()) {
      const Die imported =
          die.tag() == dwarf::DW_TAG_imported_module ? die.follow(dwarf::DW_AT_import) : Die();
      const Die module =
          imported.tag() == dwarf::DW_TAG_module ? scope.dies().definition_of(imported) : Die();
      if (const Die found = module ? scope.dies().global_variable(module.unit(), name) : Die())
        return found;
    }
  }
  return {};
}

uint32_t declared_line(Die local) {
  return local.tag() == dwarf::DW_TAG_variable && !is_fortran(local)
             ? local[dwarf::DW_AT_decl_line].number
             : 0;
}

// With its entry if it is a local.
std::pair<Object, Die> look_up(const dwarf::Frame& frame, Die scope, std::string_view name) {
  std::vector<Die> locals;
  list_variables(scope, frame.pc(), locals);
  if (const auto local = std::ranges::find(locals, name, &Die::name); local != locals.end())
    return {object_of(*local, frame), *local};
  if (const auto self = std::ranges::find(locals, "this", &Die::name); self != locals.end()) {
    if (const Object member = object_of(*self, frame).target().find(name, false))
      return {member, {}};
  }
  Die global = scope.dies().global_variable(scope.unit(), name);
  if (!global && is_fortran(scope)) global = imported_variable(scope, name);
  return {global ? object_of(global, frame) : Object(), {}};
}

// Null behind a pointer that leads nowhere, since that one is then what matters.
Object member_of(Object object, std::string_view name) {
  if (is_reference(underlying(object.type))) object = object.target();
  const bool is_pointer = underlying(object.type).tag() == dwarf::DW_TAG_pointer_type;
  const Object member = (is_pointer ? object.target() : object).find(name, false);
  return is_pointer && !member.storage.number(1) ? Object() : member;
}

}  // namespace

std::vector<Variable> variables_of(const dwarf::Frame& frame, size_t level) {
  std::vector<Variable> variables;
  try {
    std::vector<Die> dies;
    list_variables(frame.scopes[level], frame.pc(), dies);
    for (const Die die : dies) {
      const bool is_argument = die.tag() == dwarf::DW_TAG_formal_parameter;
      variables.push_back(describe(die.name(), object_of(die, frame),
                                   is_argument ? Variable::argument : Variable::local));
      variables.back().declared_line = declared_line(die);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lookups of lines report the damage.
  }
  std::ranges::stable_partition(variables,
                                [](const Variable& own) { return own.kind == Variable::argument; });
  return variables;
}

std::optional<Variable> variable_named(const dwarf::Frame& frame, size_t level,
                                       std::string_view path) {
  constexpr std::string_view kJoints = ".->%";
  size_t end = std::min(path.find_first_of(kJoints), path.size());
  try {
    auto [object, die] = look_up(frame, frame.scopes[level], path.substr(0, end));
    while (object && end < path.size()) {
      const size_t start = std::min(path.find_first_not_of(kJoints, end), path.size());
      const std::string_view name = path.substr(start, path.find_first_of(kJoints, start) - start);
      const Object member = member_of(object, name);
      if (!member) break;
      object = member;
      end = start + name.size();
    }
    if (!object) return std::nullopt;
    Variable variable = describe(path.substr(0, end), object, Variable::local);
    variable.declared_line = declared_line(die);
    return variable;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sonde::symbols
