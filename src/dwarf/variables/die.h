// A unit's entries as a tree, with all their attributes. Lookups of addresses have a quicker reader
// of their own; this one serves variables and types, for one thread at a time.
#pragma once

#include <unordered_map>

#include "dwarf/constants.h"
#include "dwarf/unit.h"

namespace sonde::dwarf {

class Dies;
class DieTree;

// An attribute's value, in the unit whose tables it refers to.
struct Datum : Value {
  Unit* unit = nullptr;
  Bytes block;  // Of an expression or a long constant.

  bool is_block() const { return block.data() != nullptr; }
  bool is_constant() const;
};

// A debugging information entry. A null one has tag 0 and nothing else.
class Die {
 public:
  Die() = default;
  Die(DieTree& tree, uint32_t index) : tree_(&tree), index_(index) {}

  explicit operator bool() const { return tree_ != nullptr; }
  bool operator==(const Die&) const = default;

  uint16_t tag() const;
  Unit& unit() const;
  Dies& dies() const;
  Die parent() const;
  std::vector<Die> children() const;

  Datum own(Attribute name) const;
  // Also from the abstract entry or the declaration that this one completes.
  Datum operator[](Attribute name) const;
  Die follow(Attribute name) const;
  Die origin() const;  // Null if it has none.

  std::string_view name() const;
  std::string qualified_name() const;  // With its namespaces and classes.
  Die type() const { return follow(DW_AT_type); }
  std::vector<Range> ranges() const;

 private:
  DieTree* tree_ = nullptr;
  uint32_t index_ = 0;
};

class DieTree {
 public:
  // Keeps the entries before any damage.
  DieTree(Dies& dies, Unit& unit);

  Die root() { return nodes_.empty() ? Die() : Die(*this, 0); }
  Die at(uint64_t offset);

 private:
  friend class Die;
  struct Specification {
    uint16_t name = 0;
    uint16_t form = 0;
    int64_t constant = 0;
  };
  struct Shape {
    uint16_t tag = 0;
    bool has_children = false;
    std::vector<Specification> attributes;
  };
  struct Node {
    uint64_t offset = 0;
    const Shape* shape = nullptr;
    uint32_t parent = 0;
    uint32_t end = 0;  // The index behind its last descendant.
  };

  void read_shapes();
  void read_nodes();

  Dies& dies_;
  Unit& unit_;
  std::unordered_map<uint64_t, Shape> shapes_;
  std::vector<Node> nodes_;
};

// The trees of one binary's units, each read when it is first needed.
class Dies {
 public:
  explicit Dies(File& file) : file_(file) {}

  DieTree& tree_of(Unit& unit);
  Die referred_to(const Datum& reference);

  // The definition of a type, function or variable of which this is only a declaration. Null if
  // there is none in its unit, nor in the others of a file that is small enough to search.
  Die definition_of(Die declaration);
  // By its plain name, in this unit; one that is only declared here is looked for in the others.
  Die global_variable(Unit& unit, std::string_view name);

 private:
  using Names = std::unordered_multimap<std::string_view, Die>;

  const Names& names_of(Unit& unit);
  void add_names(Die scope, Names& names, int depth);

  File& file_;
  std::map<Unit*, DieTree> trees_;
  std::map<Unit*, Names> names_;
  std::map<std::pair<uint16_t, std::string>, Die> definitions_;
};

}  // namespace sonde::dwarf
