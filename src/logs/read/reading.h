#pragma once

#include "logs/read/shapes.h"
#include "logs/read/wording.h"
#include "logs/rules/rules.h"

namespace sonde::logs {

// The most lines between two that belong to one message.
constexpr int64_t kLongestGap = 24;

// A line, and what it is by itself.
struct Reading {
  const Line& line;
  int64_t number;
  Shape& shape;
  Wording wording;
  Match match;

  bool has_rule() const { return match.rule != nullptr; }
  bool is(Role role) const { return has_rule() && match.rule->role == role; }
  bool has_error_rule() const { return has_rule() && match.rule->role >= Role::error; }

  bool is_success() const {
    return is(Role::success) && (match.rule->is_final || wording.severity == Severity::plain);
  }

  bool is_event() const {
    if (has_error_rule() || is(Role::noise)) return true;
    if (is_success() || is(Role::progress) || is(Role::start)) return false;
    // A bare "Exiting" comes at good ends too.
    return wording.severity > Severity::plain &&
           !(wording.is_vague && wording.severity == Severity::hint);
  }

  // Such a line is no sign that the job works.
  bool is_grave() const {
    return is_event() && (has_rule() || wording.severity >= Severity::error);
  }
};

}  // namespace sonde::logs
