#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde {

Style Style::for_stream(int fd) {
  Style style;
  style.coloured_ =
      isatty(fd) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return style;
}

std::string Style::paint(std::string_view code, std::string_view text) const {
  if (!coloured_ || text.empty()) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text));
}

std::string Style::left_out(size_t count, std::string_view what) const {
  return faint(
      fmt::format("... {} more{}{}; --all shows them", count, what.empty() ? "" : " ", what));
}

size_t text_width(int fd) {
  winsize size = {};
  const bool is_known = ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return std::clamp<size_t>(is_known ? size.ws_col : SIZE_MAX, 40, 100);
}

void print_result(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) fail_errno("standard output", "write");
}

void write_result(const std::string& path, std::string_view content) {
  if (path == "-") return print_result(content);
  write_atomically(path, content);
}

void print_note(std::string_view message) {
  write_all(STDERR_FILENO, fmt::format("sonde: {}\n", printable(message)));
}

void print_warning(std::string_view message) { print_note(fmt::format("warning: {}", message)); }

void print_warnings(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) print_warning(message);
}

Progress::Progress(std::string label, size_t total)
    : label_(std::move(label)), total_(total), visible_(total > 1 && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (visible_) write_all(STDERR_FILENO, "\r\x1b[K");
}

void Progress::show(size_t done) const {
  if (visible_) write_all(STDERR_FILENO, fmt::format("\r{} {}/{}", label_, done, total_));
}

}  // namespace sonde
