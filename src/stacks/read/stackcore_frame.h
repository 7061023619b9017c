#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

// What a frame line of a stackcore file holds behind its number.
struct FrameText {
  enum class Form : uint8_t {
    damaged,
    ignored,   // "Ignore": a frame that GDB printed without an address.
    raw,       // "<pc> <base> <module> (<symbol>)", or a pc alone.
    resolved,  // Already a function and a place, in GDB's words or in the parsed layout.
    caller,    // In the parsed layout: the function into which the line above was inlined.
  };

  Form form = Form::damaged;
  uint64_t pc = 0;
  uint64_t base = 0;
  std::string_view module;
  bool deleted = false;
  std::string_view symbol;
  Level level;
};

FrameText parse_frame_text(std::string_view text);

}  // namespace sonde::stacks
