// The answer to a lookup. Its strings live as long as the reader that gave it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::dwarf {

enum class Language : uint8_t { unknown, c, cpp, fortran, rust, go, assembly };

struct Function {
  std::string_view name;
  std::string_view linkage_name;
  Language language = Language::unknown;

  bool operator==(const Function&) const = default;
};

struct Place {
  std::string_view file;  // Empty if unknown.
  uint32_t line = 0;      // 0 if the code belongs to no line.
  uint32_t column = 0;
  uint32_t discriminator = 0;

  bool operator==(const Place&) const = default;
};

struct Level {
  Function function;
  Place place;

  bool operator==(const Level&) const = default;
};

// Innermost first: each level but the last was inlined into the next.
using InlineChain = std::vector<Level>;

constexpr uint32_t kNoScope = ~uint32_t{0};

// Every answer that one unit can give, in the form that an index stores.
struct UnitAnswers {
  // A function, or one inlined call of it. Parents come before their children.
  struct Scope {
    Function function;
    Place call;
    uint32_t parent = kNoScope;
  };
  struct Row {
    uint64_t begin = 0;
    uint64_t end = 0;
    Place place;
    uint32_t scope = kNoScope;
  };

  std::vector<Scope> scopes;
  std::vector<Row> rows;  // Ascending.
};

}  // namespace sonde::dwarf
