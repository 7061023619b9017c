#include "trace/read/json_stream.h"

namespace sonde::trace {
namespace {

constexpr size_t kStreamStep = size_t{1} << 20;

}  // namespace

void JsonStream::refuse() const {
  fail("{}: damaged or cut off at byte {}", input_.path(), input_.offset());
}

char JsonStream::peek() {
  do {
    JsonCursor cursor(input_.window(), false);
    const char next = cursor.peek();
    input_.consume(cursor.at() - input_.window().data());
    if (!input_.window().empty()) return next;
  } while (input_.extend(kStreamStep));
  return '\0';
}

bool JsonStream::take(char c) { return peek() == c && (input_.consume(1), true); }

// Something must follow it, or a number might go on.
std::string_view JsonStream::value() {
  constexpr size_t kLargestValue = size_t{64} << 20;
  peek();
  for (;;) {
    const std::string_view window = input_.window();
    JsonCursor cursor(window, false);
    const std::string_view text = cursor.value();
    const size_t size = cursor.at() - window.data();
    if (cursor.ok() && size < window.size()) return input_.consume(size), text;
    if ((!cursor.ok() && !cursor.is_truncated()) || window.size() > kLargestValue ||
        !input_.extend(std::max(kStreamStep, window.size())))
      refuse();
  }
}

void JsonStream::inside(char open, char close, const std::function<void()>& visit) {
  if (!take(open) || ++depth_ > 256) refuse();
  while (!take(close)) {
    visit();
    if (!take(',') && peek() != close) refuse();
  }
  --depth_;
}

void JsonStream::members(const std::function<void(const std::string&)>& visit) {
  inside('{', '}', [&] {
    if (peek() != '"') refuse();
    const std::string key = unescaped(JsonCursor(value(), false).text());
    if (!take(':')) refuse();
    visit(key);
  });
}

void JsonStream::items(const std::function<void()>& visit) { inside('[', ']', visit); }

void JsonStream::skip() {
  if (peek() == '[') return items([this] { skip(); });
  if (peek() == '{' && depth_ < 5) return members([this](const std::string&) { skip(); });
  value();
}

std::string_view member_of(std::string_view object, std::string_view key) {
  std::string_view found;
  JsonCursor cursor(object, false);
  cursor.members([&](std::string_view own) {
    const std::string_view text = cursor.text();
    if (own == key) found = text;
  });
  return found;
}

}  // namespace sonde::trace
