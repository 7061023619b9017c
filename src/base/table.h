// Rows that are shown as aligned text or as an array of JSON objects.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/terminal.h"

namespace sonde {

class JsonWriter;

// An empty text or an absent number is unknown.
class Cell {
 public:
  Cell(std::string text) : text_(std::move(text)) {}
  Cell(int64_t number) : kind_(Kind::number), number_(number) {}
  Cell(std::optional<int64_t> number) : kind_(Kind::number), number_(number) {}

  // JSON has `text`, and people are shown label(text).
  static Cell labelled(std::string text, std::string (*label)(std::string_view));

  // A number that is already text. It suits JSON only if it has no unit.
  static Cell figure(std::string text);

  // "3 -> 5", or {"before": 3, "after": 5}.
  static Cell change(std::optional<int64_t> before, std::optional<int64_t> after);

  bool is_text() const { return kind_ == Kind::text; }
  std::string text() const;
  Json json() const;
  void write(JsonWriter& out) const;
  std::string csv() const;

 private:
  enum class Kind : uint8_t { text, number, figure, change };
  Kind kind_ = Kind::text;
  std::string text_;
  std::string (*label_)(std::string_view) = nullptr;
  std::optional<int64_t> number_;
  std::optional<int64_t> before_;
};

struct Table {
  std::string key;    // In JSON.
  std::string title;  // May be empty.
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;

  // Nothing if it has no rows. Those past `most_rows` are only counted.
  std::string text(const Style& style, size_t most_rows = SIZE_MAX) const;
  Json json() const;
  // Adds the rows to an array that `out` has begun. Columns may share a name.
  void write_rows(JsonWriter& out) const;
  std::string csv(bool with_header) const;
};

}  // namespace sonde
