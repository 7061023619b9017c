#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace sonde {

void throw_error(fmt::string_view format, fmt::format_args args) {
  throw Error(fmt::vformat(format, args));
}

void fail_errno(const std::string& path, const char* action) {
  const int code = errno;
  fail("{}: cannot {}: {}", path, action, std::generic_category().message(code));
}

void Warnings::add(std::string message) {
  const std::lock_guard lock(mutex_);
  if (seen_.contains(message)) return;
  if (messages_.size() == kMostKept) {
    ++dropped_;
    return;
  }
  seen_.insert(message);
  messages_.push_back(std::move(message));
}

std::vector<std::string> Warnings::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> all = messages_;
  if (dropped_ > 0) all.push_back(fmt::format("and {} more warnings", dropped_));
  return all;
}

}  // namespace sonde
