#include "base/csv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sonde {

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

CsvReader::CsvReader(Input& input, const std::vector<std::string_view>& known) : input_(input) {
  constexpr size_t kMostTitleLines = 50;
  for (std::string_view line; line_ < kMostTitleLines && take_line(line);) {
    for (const char separator : {',', ';', '\t'}) {
      separator_ = separator;
      split_row(line);
      header_ = row_;
      if (column(known)) return;
    }
  }
  fail("{}: no row at its start has the column '{}'", input.path(), known[0]);
}

std::optional<size_t> CsvReader::column(const std::vector<std::string_view>& names) const {
  for (const std::string_view name : names) {
    for (size_t i = 0; i < header_.size(); ++i) {
      if (letters_of(header_[i]) == letters_of(name)) return i;
    }
  }
  return std::nullopt;
}

// A quoted cell may have line ends in it.
bool CsvReader::take_line(std::string_view& line) {
  constexpr size_t kLongestRow = size_t{1} << 20;
  bool is_quoted = false;
  size_t size = 0;
  for (;; ++size) {
    if (size + 1 >= input_.window().size()) input_.extend(kLongestRow);
    if (size == input_.window().size()) break;
    if (size == kLongestRow) fail("{}:{}: a row is longer than 1 MiB", input_.path(), line_ + 1);
    const char c = input_.window()[size];
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted && (c == '\n' || c == '\r')) break;
  }
  const std::string_view rest = input_.window();
  line = rest.substr(0, size);
  line_ += 1 + std::ranges::count(line, '\n');
  input_.consume(std::min(size + (rest.substr(size).starts_with("\r\n") ? 2 : 1), rest.size()));
  return !rest.empty();
}

void CsvReader::split_row(std::string_view line) {
  row_.assign(1, {});
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && !(is_quoted && line.substr(i).starts_with("\"\""))) {
      is_quoted = !is_quoted;
    } else if (line[i] == separator_ && !is_quoted) {
      row_.emplace_back();
    } else {
      row_.back() += line[i];
      if (line[i] == '"') ++i;
    }
  }
  for (std::string& cell : row_) cell = std::string(trim(cell));
}

bool CsvReader::next() {
  for (std::string_view line; take_line(line);) {
    split_row(line);
    if (row_ != header_ && !std::ranges::all_of(row_, &std::string::empty)) return true;
  }
  return false;
}

std::string_view CsvReader::cell(std::optional<size_t> column) const {
  if (!column || *column >= row_.size()) return {};
  const std::string_view text = row_[*column];
  return equals_ignoring_case(text, "N/A") || equals_ignoring_case(text, "NA") ? "" : text;
}

std::string CsvReader::number(std::optional<size_t> column) const {
  std::string text(cell(column));
  if (separator_ == ';') std::ranges::replace(text, ',', '.');
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

std::string CsvReader::place() const { return fmt::format("{}:{}", input_.path(), line_); }

std::string csv_field(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!is_formula && text.find_first_of(",\"\r\n") == std::string_view::npos)
    return std::string(text);
  std::string field = is_formula ? "\"'" : "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

}  // namespace sonde
