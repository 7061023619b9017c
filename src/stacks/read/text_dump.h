// Ascend's text dumps: stackcore files in all their dialects, and coretrace files.
#pragma once

#include "base/error.h"
#include "stacks/model.h"

namespace sonde::stacks {

struct TextLine {
  enum class Role : uint8_t { other, thread, frame, mapping };

  std::string_view text;  // Without launcher labels or line ending.
  uint32_t number = 0;    // In the file, from 1.
  Role role = Role::other;
};

struct TextDump {
  enum class Kind : uint8_t { stackcore, coretrace };

  Kind kind = Kind::stackcore;
  Blob content;
  std::vector<TextLine> lines;
  std::vector<Process> processes;  // Several if dumps were joined into one file.
};

constexpr size_t kLargestTextDump = size_t{256} << 20;

bool starts_text_dump(std::string_view head);

// A binary stackcore is read as its text. Throws Error if the content is neither kind. A line that
// cannot be read adds a warning.
TextDump parse_text_dump(const std::string& path, Blob content, Warnings& warnings);

// The two halves of the above. Each fills in the processes and the roles of the lines.
void parse_stackcore(const std::string& path, TextDump& dump, Warnings& warnings);
void parse_coretrace(const std::string& path, TextDump& dump, Warnings& warnings);

// Removes "#<number>" from the start of a frame line and returns the number.
std::optional<int64_t> take_frame_number(std::string_view& line);

}  // namespace sonde::stacks
