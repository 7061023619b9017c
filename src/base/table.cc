#include "base/table.h"

#include <algorithm>

#include "base/csv.h"
#include "base/json.h"
#include "base/json_writer.h"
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

Json Cell::json() const {
  if (kind_ == Kind::figure) return or_null(parse_number(text_));
  if (kind_ == Kind::change) return {{"before", or_null(before_)}, {"after", or_null(number_)}};
  return is_text() ? or_null(text_) : or_null(number_);
}

// A figure keeps its digits.
void Cell::write(JsonWriter& out) const {
  kind_ == Kind::figure ? out.raw(text_) : out.value(json());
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

Json Table::json() const {
  Json list = Json::array();
  for (const std::vector<Cell>& row : rows) {
    Json& object = list.emplace_back(Json::object());
    for (size_t i = 0; i < columns.size(); ++i) object[columns[i]] = row[i].json();
  }
  return list;
}

void Table::write_rows(JsonWriter& out) const {
  for (const std::vector<Cell>& row : rows) {
    out.begin_object();
    for (size_t i = 0; i < columns.size(); ++i) row[i].write(out.key(columns[i]));
    out.end_object();
  }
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

}  // namespace sonde
