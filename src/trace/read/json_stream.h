// Walks JSON of any size, of which only the values that are taken whole must fit in memory.
#pragma once

#include <functional>

#include "base/input.h"
#include "trace/json_cursor.h"

namespace sonde::trace {

// Everything throws Error at damage.
class JsonStream {
 public:
  explicit JsonStream(Input& input) : input_(input) {}

  // `visit` must consume the value.
  void members(const std::function<void(const std::string& key)>& visit);
  void items(const std::function<void()>& visit);
  void skip();

  // It is valid until the next call.
  std::string_view value();

 private:
  char peek();
  bool take(char c);
  void inside(char open, char close, const std::function<void()>& visit);
  [[noreturn]] void refuse() const;

  Input& input_;
  int depth_ = 0;
};

// The text of a member's value, still escaped; empty if the object has none.
std::string_view member_of(std::string_view object, std::string_view key);

}  // namespace sonde::trace
