// Plain data, from a pickle or from JSON.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/cursor.h"

namespace sonde::plain {

// Values may be shared, and in a pickle may even contain themselves: never walk one to its leaves.
struct Value {
  enum Kind : uint8_t { null, number, string, list, dictionary };

  Kind kind = null;
  int64_t integer = 0;
  std::string_view text;
  std::vector<Value*> items;  // In a dictionary, keys and values in turn.

  // A null value if there is no such key or item.
  const Value& operator[](std::string_view key) const;
  const Value& at(size_t index) const;

  // Also of a string that holds one.
  std::optional<int64_t> as_integer() const;
};

// Its strings may point into the bytes that it was read from.
struct Document {
  std::deque<Value> values;
  std::deque<std::string> strings;
  const Value* root = nullptr;

  Value* add(Value value) { return &values.emplace_back(std::move(value)); }
};

// Knows only the opcodes that build data, so nothing can be imported or called. Throws Error.
Document parse_pickle(const std::string& path, Bytes content);

// Throws Error.
Document parse_json(const std::string& path, std::string_view content);

}  // namespace sonde::plain
