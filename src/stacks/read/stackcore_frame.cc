#include "stacks/read/stackcore_frame.h"

#include "base/text.h"

namespace sonde::stacks {
namespace {

using Form = FrameText::Form;

std::optional<uint64_t> take_address(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view word = take_word(rest);
  const bool is_address = word.starts_with("0") || word.size() >= 12;
  const std::optional<uint64_t> value = word == "(nil)" ? 0
                                        : is_address    ? parse_hex(word)
                                                        : std::nullopt;
  if (value) text = rest;
  return value;
}

// Removes the last `mark` and what follows it, and returns the latter.
std::optional<std::string_view> take_after(std::string_view& text, std::string_view mark) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view tail = text.substr(at + mark.size());
  text = trim(text.substr(0, at));
  return tail;
}

void read_module(std::string_view text, FrameText& frame) {
  frame.deleted = take_deleted_marker(text);
  std::string_view path = text;
  std::string_view symbol = take_after(path, " (").value_or("");
  // Parentheses that hold a blank, a slash or a number belong to the path.
  if (symbol.ends_with(')') && symbol.find_first_of(" /") == std::string_view::npos &&
      (symbol[0] < '0' || symbol[0] > '9')) {
    frame.symbol = symbol.substr(0, symbol.size() - 1);
    text = path;
  }
  frame.deleted |= take_deleted_marker(text);
  frame.module = text;
}

void read_place(std::string_view text, Level& level) {
  if (std::optional<std::string_view> number = take_after(text, " (discriminator ")) {
    level.discriminator = take_integer(*number).value_or(0);
  }
  level.line = parse_integer(take_after(text, ":").value_or("")).value_or(0);
  if (text != "??") level.file = text;
}

// "in f (args) at file:line", "in f () from module", or either without "in".
bool read_gdb_text(std::string_view text, FrameText& frame) {
  const size_t arguments = text.find(" (");
  if (arguments == std::string_view::npos) return text == "<signal handler called>";
  if (const auto place = take_after(text, ") at ")) {
    read_place(*place, frame.level);
  } else {
    frame.module = take_after(text, ") from ").value_or("");
  }
  frame.level.function = text.substr(0, arguments);
  return true;
}

// "f in file:line from module" from asys, or "f  at file:line from module" from the device's tool.
bool read_parsed_text(std::string_view text, FrameText& frame) {
  if (text == "? at ??:?") return true;
  const auto module = take_after(text, " from ");
  auto place = take_after(text, " in ");
  if (!place) place = take_after(text, "  at ");
  if (!module || !place) return false;
  frame.module = *module;
  read_place(*place, frame.level);
  if (text != "??") frame.level.function = text;
  return true;
}

}  // namespace

FrameText parse_frame_text(std::string_view text) {
  if (equals_ignoring_case(text, "Ignore")) return {Form::ignored};
  FrameText frame;
  const std::optional<uint64_t> pc = take_address(text);
  frame.pc = pc.value_or(0);
  const std::optional<uint64_t> base = pc ? take_address(text) : std::nullopt;
  if (base || (pc && text.empty())) {
    frame.form = Form::raw;
    frame.base = base.value_or(0);
    read_module(text, frame);
    return frame;
  }
  const bool is_gdbs = take_prefix(text, "in ");
  const bool may_be_caller = !pc && text.find(" in ") != std::string_view::npos;
  if (!is_gdbs && read_parsed_text(text, frame)) {
    frame.form = may_be_caller ? Form::caller : Form::resolved;
  } else if (read_gdb_text(text, frame)) {
    frame.form = Form::resolved;
  }
  return frame;
}

}  // namespace sonde::stacks
