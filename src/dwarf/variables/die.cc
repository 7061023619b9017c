#include "dwarf/variables/die.h"

#include <algorithm>

namespace sonde::dwarf {
namespace {

constexpr int kMostOrigins = 16;

// `cursor` is at the value.
Bytes block_at(Cursor cursor, uint16_t form) {
  switch (form) {
    case DW_FORM_block:
    case DW_FORM_exprloc: return cursor.bytes(cursor.uleb());
    case DW_FORM_block1: return cursor.bytes(cursor.u8());
    case DW_FORM_block2: return cursor.bytes(cursor.u16());
    case DW_FORM_block4: return cursor.bytes(cursor.u32());
    case DW_FORM_data16: return cursor.bytes(16);
    default: return {};
  }
}

bool is_named_scope(uint16_t tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_structure_type ||
         tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// A class may be declared as a struct.
uint16_t kind_of(Die die) {
  return die.tag() == DW_TAG_class_type ? uint16_t{DW_TAG_structure_type} : die.tag();
}

bool is_definition(Die die) {
  if (die.tag() == DW_TAG_variable) return die.own(DW_AT_location) || die.own(DW_AT_const_value);
  if (die.tag() == DW_TAG_subprogram) return die.own(DW_AT_low_pc) || die.own(DW_AT_ranges);
  return !die.own(DW_AT_declaration);
}

}  // namespace

bool Datum::is_constant() const {
  return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
         form == DW_FORM_data8 || form == DW_FORM_sdata || form == DW_FORM_udata ||
         form == DW_FORM_implicit_const;
}

uint16_t Die::tag() const { return tree_ != nullptr ? tree_->nodes_[index_].shape->tag : 0; }

Unit& Die::unit() const { return tree_->unit_; }

Dies& Die::dies() const { return tree_->dies_; }

Die Die::parent() const { return index_ == 0 ? Die() : Die(*tree_, tree_->nodes_[index_].parent); }

std::vector<Die> Die::children() const {
  std::vector<Die> all;
  for (uint32_t at = index_ + 1; tree_ != nullptr && at < tree_->nodes_[index_].end;
       at = tree_->nodes_[at].end)
    all.emplace_back(*tree_, at);
  return all;
}

Datum Die::own(Attribute name) const {
  if (tree_ == nullptr) return {};
  const DieTree::Node& node = tree_->nodes_[index_];
  const auto& attributes = node.shape->attributes;
  const auto wanted = std::ranges::find(attributes, name, &DieTree::Specification::name);
  if (wanted == attributes.end()) return {};
  if (wanted->form == DW_FORM_implicit_const)
    return {{wanted->form, static_cast<uint64_t>(wanted->constant)}, &unit()};
  Cursor cursor(unit().file().sections().info, node.offset);
  cursor.uleb();
  for (auto other = attributes.begin(); other != wanted; ++other)
    read_value(cursor, other->form, unit().encoding());
  const Bytes block = block_at(cursor, wanted->form);
  return {read_value(cursor, wanted->form, unit().encoding()), &unit(), block};
}

Die Die::origin() const {
  const Datum abstract = own(DW_AT_abstract_origin);
  return tree_ == nullptr ? Die()
                          : dies().referred_to(abstract ? abstract : own(DW_AT_specification));
}

Datum Die::operator[](Attribute name) const {
  Die die = *this;
  for (int hops = 0; die && hops < kMostOrigins; ++hops, die = die.origin()) {
    if (const Datum datum = die.own(name)) return datum;
  }
  return {};
}

Die Die::follow(Attribute name) const {
  return tree_ == nullptr ? Die() : dies().referred_to((*this)[name]);
}

std::string_view Die::name() const {
  const Datum datum = (*this)[DW_AT_name];
  return datum ? datum.unit->string(datum) : std::string_view();
}

std::string Die::qualified_name() const {
  Die scope = *this;
  for (int hops = 0; scope.origin() && hops < kMostOrigins; ++hops) scope = scope.origin();
  std::string text(name());
  for (int depth = 0; depth < 16 && is_named_scope((scope = scope.parent()).tag()); ++depth) {
    if (!scope.name().empty()) text.insert(0, "::").insert(0, scope.name());
  }
  return text;
}

std::vector<Range> Die::ranges() const {
  Entry entry;
  for (const auto& [name, field] :
       {std::pair(DW_AT_low_pc, kLowPc), {DW_AT_high_pc, kHighPc}, {DW_AT_ranges, kRanges}}) {
    if (const Datum datum = own(name)) entry.set(field, datum);
  }
  std::vector<Range> found;
  if (tree_ != nullptr) unit().read_ranges(entry, found);
  return found;
}

DieTree::DieTree(Dies& dies, Unit& unit) : dies_(dies), unit_(unit) {
  read_shapes();
  read_nodes();
}

void DieTree::read_shapes() {
  // More would make a few bytes of entries cost much time.
  constexpr size_t kMostAttributes = 128;
  Cursor cursor = unit_.abbreviation_bytes();
  while (const uint64_t code = cursor.uleb()) {
    Shape shape{static_cast<uint16_t>(cursor.uleb()), cursor.u8() != 0};
    while (true) {
      Specification next{static_cast<uint16_t>(cursor.uleb()),
                         static_cast<uint16_t>(cursor.uleb())};
      if (next.name == 0 && next.form == 0) break;
      if (next.form == DW_FORM_implicit_const) next.constant = cursor.sleb();
      shape.attributes.push_back(next);
    }
    if (shape.attributes.size() > kMostAttributes) return;
    shapes_.try_emplace(code, std::move(shape));
  }
}

void DieTree::read_nodes() {
  std::vector<uint32_t> open;
  const auto close = [&] {
    nodes_[open.back()].end = static_cast<uint32_t>(nodes_.size());
    open.pop_back();
  };
  for (Cursor cursor = unit_.entries(); !cursor.at_end() && (nodes_.empty() || !open.empty());) {
    const uint64_t offset = cursor.offset();
    const uint64_t code = cursor.uleb();
    if (code == 0 && !open.empty()) {
      close();
      continue;
    }
    const auto shape = shapes_.find(code);
    if (shape == shapes_.end()) break;
    for (const Specification& attribute : shape->second.attributes)
      read_value(cursor, attribute.form, unit_.encoding());
    if (!cursor.ok()) break;
    const auto index = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({offset, &shape->second, open.empty() ? 0 : open.back(), index + 1});
    if (shape->second.has_children) open.push_back(index);
  }
  while (!open.empty()) close();
}

Die DieTree::at(uint64_t offset) {
  const auto node = std::ranges::lower_bound(nodes_, offset, {}, &Node::offset);
  if (node == nodes_.end() || node->offset != offset) return {};
  return {*this, static_cast<uint32_t>(node - nodes_.begin())};
}

DieTree& Dies::tree_of(Unit& unit) { return trees_.try_emplace(&unit, *this, unit).first->second; }

Die Dies::referred_to(const Datum& reference) {
  if (!reference) return {};
  const auto [unit, offset] = reference.unit->follow(reference);
  return unit != nullptr ? tree_of(*unit).at(offset) : Die();
}

void Dies::add_names(Die scope, Names& names, int depth) {
  for (const Die die : scope.children()) {
    const uint16_t tag = die.tag();
    if (tag == DW_TAG_variable || is_named_scope(tag) ||
        (tag == DW_TAG_subprogram && is_definition(die)))
      names.emplace(die.name(), die);
    if (is_named_scope(tag) && depth < 16) add_names(die, names, depth + 1);
  }
}

const Dies::Names& Dies::names_of(Unit& unit) {
  const auto [entry, is_new] = names_.try_emplace(&unit);
  if (is_new) add_names(tree_of(unit).root(), entry->second, 0);
  return entry->second;
}

Die Dies::definition_of(Die declaration) {
  constexpr size_t kLargestSearched = size_t{16} << 20;
  if (!declaration || is_definition(declaration)) return declaration;
  const auto [known, is_new] =
      definitions_.try_emplace({kind_of(declaration), declaration.qualified_name()});
  if (!is_new || declaration.name().empty()) return known->second;
  const auto search = [&, &key = known->first](Unit& unit) {
    const auto [first, last] = names_of(unit).equal_range(declaration.name());
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const Die die = entry.second;
      return kind_of(die) == key.first && is_definition(die) && die.qualified_name() == key.second;
    });
    return found == last ? Die() : found->second;
  };
  known->second = search(declaration.unit());
  for (Unit& unit : file_.units()) {
    if (known->second || file_.sections().info.size() > kLargestSearched) break;
    known->second = search(unit);
  }
  return known->second;
}

Die Dies::global_variable(Unit& unit, std::string_view name) {
  std::vector<Die> found;
  for (auto [entry, last] = names_of(unit).equal_range(name); entry != last; ++entry) {
    const bool is_librarys = entry->second.qualified_name().starts_with("std::");
    const Die die = entry->second.tag() == DW_TAG_variable && !is_librarys
                        ? definition_of(entry->second)
                        : Die();
    if (die && std::ranges::count(found, die) == 0) found.push_back(die);
  }
  return found.size() == 1 ? found[0] : Die();
}

}  // namespace sonde::dwarf
