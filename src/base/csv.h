#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/input.h"

namespace sonde {

// The letters and digits of a column's name, in lower case. Only these tell columns apart.
std::string letters_of(std::string_view name);

// Reads a table by the names of its columns. Titles above the header and blank rows are passed
// over, and the separator is a comma, a semicolon or a tab.
class CsvReader {
 public:
  // The header is the first row that has one of `known`. Throws Error.
  CsvReader(Input& input, const std::vector<std::string_view>& known);

  const std::vector<std::string>& header() const { return header_; }
  std::optional<size_t> column(const std::vector<std::string_view>& names) const;

  // False at the end. Throws Error for a row that is too long.
  bool next();
  const std::vector<std::string>& row() const { return row_; }
  // Empty if there is no such cell, or if it says N/A.
  std::string_view cell(std::optional<size_t> column) const;
  // The same, with a decimal comma made a point where commas do not separate, and "3.0" as "3".
  std::string number(std::optional<size_t> column) const;

  // "file:line".
  std::string place() const;

 private:
  bool take_line(std::string_view& line);
  void split_row(std::string_view line);

  Input& input_;
  char separator_ = ',';
  size_t line_ = 0;
  std::vector<std::string> header_;
  std::vector<std::string> row_;
};

// Quoted if need be, and never a formula to a spreadsheet.
std::string csv_field(std::string_view text);

}  // namespace sonde
