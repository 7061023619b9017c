#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// Colours text for one stream, and makes it printable whether or not colour is on.
class Style {
 public:
  Style() = default;
  // Colour is on for a terminal, unless NO_COLOR is set.
  static Style for_stream(int fd);

  std::string strong(std::string_view text) const { return paint("1", text); }
  std::string faint(std::string_view text) const { return paint("2", text); }
  std::string alarm(std::string_view text) const { return paint("1;31", text); }
  std::string place(std::string_view text) const { return paint("36", text); }
  // "... 3 more lines; --all shows them". `what` may be empty.
  std::string left_out(size_t count, std::string_view what = {}) const;

 private:
  std::string paint(std::string_view code, std::string_view text) const;

  bool coloured_ = false;
};

// The columns to wrap text at: those of the terminal, up to 100.
size_t text_width(int fd);

// Writes results to stdout; throws Error if they cannot be written.
void print_result(std::string_view text);

// The same for "-", and otherwise writes that file atomically.
void write_result(const std::string& path, std::string_view content);

// Each writes "sonde: ..." as one line on stderr.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_warnings(const std::vector<std::string>& messages);

// A count of work done, on stderr if that is a terminal.
class Progress {
 public:
  Progress(std::string label, size_t total);
  Progress(const Progress&) = delete;
  ~Progress();
  void show(size_t done) const;

 private:
  std::string label_;
  size_t total_;
  bool visible_;
};

}  // namespace sonde
