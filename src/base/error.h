// Two levels of trouble: an Error ends the work on one input; a warning goes with the result.
#pragma once

#include <fmt/core.h>

#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace sonde {

// Its message names the file and the place, and is fit to show to the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A mistake on the command line.
class UsageError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(format, fmt::make_format_args(args...));
}

// Throws "<path>: cannot <action>: <errno's text>".
[[noreturn]] void fail_errno(const std::string& path, const char* action);

// Distinct messages in the order of their first appearance. Thread-safe.
class Warnings {
 public:
  void add(std::string message);
  std::vector<std::string> list() const;

 private:
  static constexpr size_t kMostKept = 1000;

  mutable std::mutex mutex_;
  std::set<std::string> seen_;
  std::vector<std::string> messages_;
  size_t dropped_ = 0;
};

}  // namespace sonde
