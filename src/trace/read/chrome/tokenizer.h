// Splits a Chrome trace into its events, on all cores.
#pragma once

#include <span>

#include "base/error.h"
#include "base/input.h"
#include "trace/model.h"

namespace sonde::trace {

// The strings point into the input, and are still JSON-escaped.
struct ChromeEvent {
  std::string_view name;
  std::string_view category;
  std::string_view pid;
  std::string_view tid;
  std::string_view args;
  std::string_view task_type;  // Ascend's.
  int64_t rank = -1;           // Where several are merged into one file.
  uint64_t label_hash = 0;
  uint64_t track_hash = 0;
  std::optional<int64_t> time;
  int64_t duration = 0;
  int64_t value = -1;
  uint64_t id = 0;
  uint64_t link = 0;
  std::optional<Kind> kind;  // Set if its fields give the kind; overrides the category.
  State state = State::done;
  char phase = '\0';
};

struct ChromeSink {
  std::function<void(std::span<const ChromeEvent>)> take_events;
  // For the top-level members other than traceEvents. Long values are cut off.
  std::function<void(std::string_view key, std::string_view value)> take_member;
};

// False if it is not a trace. Damage adds a warning.
bool tokenize_chrome_trace(Input& input, const ChromeSink& sink, Warnings& warnings, size_t batch);

}  // namespace sonde::trace
