#include "logs/read/splitter.h"

#include <algorithm>

#include "logs/read/plog.h"
#include "logs/read/shapes.h"

namespace sonde::logs {
namespace {

void append_without_colours(std::string& text, std::string_view line) {
  for (size_t at = 0; (at = line.find("\x1b[")) != std::string_view::npos;) {
    text += line.substr(0, at);
    for (at += 2; at < line.size() && line[at] >= '0' && line[at] <= '?';) ++at;
    line.remove_prefix(std::min(at + 1, line.size()));
  }
  text += line;
}

}  // namespace

void Splitter::split(std::string_view text) {
  constexpr size_t kLongestLine = size_t{16} << 10;
  size_t next_return = text.find('\r');
  has_escapes_ = text.find('\x1b') != std::string_view::npos;
  end_ = text.data() + text.size();
  pieces_.clear();
  plain_.clear();
  if (has_escapes_) plain_.reserve(text.size());  // So that views of it stay valid.
  size_t at = 0;
  while (at < text.size()) {
    const std::string_view rest = text.substr(at, kLongestLine);
    const size_t newline = rest.find('\n');
    const bool ends_line = newline != std::string_view::npos;
    const size_t size = ends_line ? newline : std::min(rest.rfind('\r'), rest.size() - 1) + 1;
    if (next_return < at + size) {
      add_parts(rest.substr(0, size));
      next_return = text.find('\r', at + size);
    } else {
      add(rest.substr(0, size));
    }
    pieces_.back().ends_line = ends_line;
    at += size + (ends_line ? 1 : 0);
  }
}

// A progress bar redraws its line after each carriage return.
void Splitter::add_parts(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  for (size_t end = 0; (end = line.find('\r')) != std::string_view::npos;) {
    if (end > 0) add(line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  add(line);
}

void Splitter::add(std::string_view text) {
  size_t slack = end_ - text.data() - text.size();
  if (has_escapes_ && text.find('\x1b') != std::string_view::npos) {
    const size_t start = plain_.size();
    append_without_colours(plain_, text);
    text = std::string_view(plain_).substr(start);
    slack = 0;
  }
  pieces_.push_back({text, may_be_record(text) ? 0 : shape_of(text, slack)});
}

std::string without_colours(std::string_view line) {
  std::string text;
  append_without_colours(text, line);
  return text;
}

}  // namespace sonde::logs
