#include "stacks/resolve/statement.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::stacks {
namespace {

bool is_name_part(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

// Without its comment and the text of its strings, but for the fields of Python's f-strings.
std::string code_of(std::string_view line, std::string_view language) {
  const std::string_view comment = language == "python" ? "#" : language == "fortran" ? "!" : "//";
  std::string code;
  char quote = 0;
  bool is_format = false;
  int braces = 0;
  for (size_t i = 0; i < line.size() && (quote != 0 || !line.substr(i).starts_with(comment)); ++i) {
    const char c = line[i];
    if (quote == 0 && (c == '"' || c == '\'')) {
      is_format = language == "python" && code.ends_with('f');
      if (is_format) code.pop_back();
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else if (quote != 0 && c == '\\') {
      ++i;
    }
    braces = std::max(braces + (is_format && quote != 0 ? (c == '{') - (c == '}') : 0), 0);
    code += quote == 0 || braces > 0 ? c : ' ';
  }
  return code;
}

// With the lines that continue it.
std::string statement_at(std::string_view source, size_t line, std::string_view language) {
  constexpr size_t kMostLines = 4;
  constexpr size_t kLongestLine = 1024;
  const std::vector<std::string_view> lines = split_lines(source);
  std::string code;
  for (size_t i = line - 1; i < lines.size() && i - (line - 1) < kMostLines; ++i) {
    code += code_of(lines[i].substr(0, kLongestLine), language) + ' ';
    const std::string_view so_far = trim(code);
    const bool is_open = std::ranges::count(code, '(') > std::ranges::count(code, ')') ||
                         (!so_far.empty() && std::string_view("&=+*,\\").find(so_far.back()) !=
                                                 std::string_view::npos);
    if (!is_open) break;
  }
  return language == "fortran" ? lower_case(code) : code;
}

}  // namespace

Statement parse_statement(std::string_view source, size_t line, std::string_view language) {
  constexpr size_t kMostNames = 32;
  const std::string code = statement_at(source, line, language);
  const auto joint_size = [&](size_t at) -> size_t {
    if (at >= code.size()) return 0;
    if (language == "fortran") return code[at] == '%' ? 1 : 0;
    return code[at] == '.' ? 1 : code.compare(at, 2, "->") == 0 ? 2 : 0;
  };
  Statement statement;
  for (size_t at = 0; at < code.size() && statement.names.size() < kMostNames;) {
    const size_t start = at;
    // What follows an index or a call is a member of something that has no name.
    const bool is_member = joint_size(at) > 0;
    while (at < code.size() && (is_name_part(code[at]) || joint_size(at) > 0))
      at += std::max<size_t>(joint_size(at), 1);
    const std::string name = code.substr(start, at - start);
    statement.is_loop |= name == "for" || name == "while" || name == "if";
    if (name.empty()) {
      ++at;
    } else if (!is_member && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
               std::ranges::count(statement.names, name) == 0) {
      statement.names.push_back(name);
    }
  }
  return statement;
}

}  // namespace sonde::stacks
