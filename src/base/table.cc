#include "base/table.h"

#include <algorithm>

#include "base/csv.h"
#include "base/json.h"
#include "base/text.h"

namespace sonde {
namespace {

std::string number_text(std::optional<int64_t> number) {
  return number ? std::to_string(*number) : "-";
}

}  // namespace

Cell Cell::labelled(std::string text, std::string (*label)(std::string_view)) {
  Cell cell(std::move(text));
  cell.label_ = label;
  return cell;
}

Cell Cell::figure(std::string text) {
  Cell cell(std::move(text));
  cell.kind_ = Kind::figure;
  return cell;
}

Cell Cell::change(std::optional<int64_t> before, std::optional<int64_t> after) {
  Cell cell(after);
  cell.kind_ = Kind::change;
  cell.before_ = before;
  return cell;
}

std::string Cell::text() const {
  if (is_text()) return text_.empty() ? "-" : printable(label_ != nullptr ? label_(text_) : text_);
  if (kind_ == Kind::figure) return text_;
  if (kind_ == Kind::number || before_ == number_) return number_text(number_);
  return fmt::format("{} -> {}", number_text(before_), number_text(number_));
}

std::string Cell::csv() const { return is_text() ? csv_field(text_) : text() == "-" ? "" : text(); }

std::string Cell::json() const {
  if (kind_ == Kind::figure) return text_;
  if (kind_ == Kind::change)
    return dump({{"before", or_null(before_)}, {"after", or_null(number_)}});
  return dump(is_text() ? or_null(text_) : or_null(number_));
}

std::string Table::text(const Style& style, size_t most_rows) const {
  if (rows.empty()) return {};
  std::vector<std::vector<std::string>> lines = {columns};
  for (const std::vector<Cell>& row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    std::ranges::transform(row, std::back_inserter(lines.emplace_back()), &Cell::text);
  }
  std::vector<size_t> widths(columns.size());
  for (const std::vector<std::string>& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  if (rows[0].back().is_text()) widths.back() = 0;
  std::string out = title.empty() ? "" : style.strong(title) + '\n';
  for (const std::vector<std::string>& line : lines) {
    std::string text;
    for (size_t i = 0; i < widths.size(); ++i) {
      text += rows[0][i].is_text() ? fmt::format("  {:<{}}", line[i], widths[i])
                                   : fmt::format("  {:>{}}", line[i], widths[i]);
    }
    out += (&line == lines.data() ? style.faint(text) : text) + '\n';
  }
  if (rows.size() > most_rows) out += "  " + style.left_out(rows.size() - most_rows) + '\n';
  return out;
}

std::string Table::json() const {
  std::string out = "[";
  for (const std::vector<Cell>& row : rows) {
    if (&row != rows.data()) out += ',';
    for (size_t i = 0; i < columns.size(); ++i)
      out += fmt::format("{}{}:{}", i == 0 ? '{' : ',', json_text(columns[i]), row[i].json());
    out += '}';
  }
  return out + ']';
}

std::string Table::csv(bool with_header) const {
  std::string out;
  const auto add = [&](const std::vector<Cell>& row) {
    for (const Cell& cell : row) out += cell.csv() + (&cell == &row.back() ? '\n' : ',');
  };
  if (with_header) add({columns.begin(), columns.end()});
  std::ranges::for_each(rows, add);
  return out;
}

std::string json_text(std::string_view text) { return dump(text); }
std::string json_texts(const std::vector<std::string>& texts) { return dump(texts); }

}  // namespace sonde
