// Cuts text into lines, and does for each what needs no knowledge of the others.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::logs {

// A line, or what a carriage return or the limit on length cuts from one. It has no colours.
struct Piece {
  std::string_view text;
  uint64_t shape = 0;  // 0 for what looks like a plog record, which seldom needs one.
  bool ends_line = false;
};

class Splitter {
 public:
  void split(std::string_view text);

  // They last until the next call, if the text does.
  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  void add_parts(std::string_view line);
  void add(std::string_view text);

  std::vector<Piece> pieces_;
  std::string plain_;  // Of the lines that had colours.
  const char* end_ = nullptr;
  bool has_escapes_ = false;
};

// Without the terminal's colours and movements.
std::string without_colours(std::string_view line);

}  // namespace sonde::logs
