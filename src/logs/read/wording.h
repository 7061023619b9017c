// What a message is, by its words alone. This is all that sonde knows of an unknown program.
#pragma once

#include "logs/read/line.h"

namespace sonde::logs {

struct Wording {
  Severity severity = Severity::plain;
  Level level = Level::error;  // Lower only if the line says so.
  bool has_words = false;
  bool is_border = false;     // A row of dashes or the like.
  bool is_frame = false;      // Of a backtrace.
  bool is_echo = false;       // Of a script.
  bool is_step = false;       // It may count a step of the work.
  bool is_exception = false;  // It names one.
  bool is_vague = false;      // It says that something failed, and not what.
  bool may_name_process = false;
};

Wording wording_of(const Line& line);

// Without the sides of a box.
std::string_view unboxed(std::string_view message);

}  // namespace sonde::logs
