#include "unwind/python_exception.h"

namespace sonde::unwind {
namespace {

// The fields from the traceback on. A subclass's own follow them.
enum ExceptionField : uint8_t { kTraceback, kContext, kCause, kHidesContext, kFirstOwn };

uint64_t exception_field(AddressSpace& space, const PythonLayout& layout, uint64_t exception,
                         uint64_t index) {
  return space.peek(exception + (layout.minor >= 11 ? 40 : 32) + 8 * index);
}

PythonFrame frame_of_traceback(AddressSpace& space, const PythonLayout& layout, uint64_t entry) {
  uint64_t frame = space.peek(entry + 24);
  if (layout.minor >= 11) frame = space.peek(frame + 24);
  return {.code = align_down(space.peek(frame + layout.frame_code), 4),
          .offset = space.peek<int32_t>(entry + 32),
          .address = frame};
}

std::string_view copy_to(std::span<char> buffer, std::string_view text) {
  const size_t size = std::min(text.size(), buffer.size() - 1);
  *std::copy_n(text.data(), size, buffer.data()) = '\0';
  return {buffer.data(), size};
}

}  // namespace

uint64_t PythonException::field(uint64_t index) const {
  return exception_field(space_, python_.layout(), object_, index);
}

// Among its arguments, the first items of those, and its attributes.
template <typename Matches>
uint64_t PythonException::find_held(const Matches& matches) const {
  for (uint64_t i = 0; i < std::min<uint64_t>(objects_.size(arguments()), 8); ++i) {
    const uint64_t argument = objects_.item(arguments(), i);
    for (const uint64_t held : {argument, objects_.item(argument, 0)}) {
      if (held != 0 && matches(held)) return held;
    }
  }
  PythonObjects::Entry entry;
  for (uint64_t at = 0; objects_.next_entry(space_.peek(object_ + 16), at, entry);) {
    if (matches(entry.value)) return entry.value;
  }
  return 0;
}

void PythonException::next() {
  const auto is_another = [&](uint64_t held) {
    return held != object_ && objects_.is(held, PythonObjects::exception);
  };
  uint64_t inner = is_another(field(kCause)) ? field(kCause) : find_held(is_another);
  link_ = inner != 0 ? record::Exception::cause : record::Exception::handled;
  if (inner == 0 && (field(kHidesContext) & 0xff) == 0) inner = field(kContext);
  object_ = is_another(inner) && --steps_left_ > 0 ? inner : 0;
}

void PythonException::describe_arguments(ValueText& text) const {
  const uint64_t count = objects_.size(arguments());
  const uint64_t first = objects_.item(arguments(), 0);
  if (count == 2 && objects_.derives_from(object_, "OSError") && field(kFirstOwn) != 0) {
    std::array<char, 200> buffer;
    objects_.describe(first, text << "[Errno ");
    text << "] " << python_.text(space_, objects_.item(arguments(), 1), buffer);
    if (const uint64_t file = field(kFirstOwn + 2)) objects_.describe(file, text << ": ");
  } else if (count > 0) {
    objects_.describe(count == 1 ? first : arguments(), text);
  }
}

std::string_view PythonException::message(std::span<char> buffer) const {
  const uint64_t first = objects_.item(arguments(), 0);
  const bool is_first = objects_.size(arguments()) == 1
                            ? !objects_.derives_from(object_, "KeyError")
                            : objects_.derives_from(object_, "SyntaxError") ||
                                  objects_.derives_from(object_, "BaseExceptionGroup");
  if (is_first && objects_.is(first, PythonObjects::string))
    return python_.text(space_, first, buffer);
  ValueText text;
  describe_arguments(text);
  return copy_to(buffer, text.view());
}

std::string_view PythonException::carried_traceback(std::span<char> buffer) const {
  if (objects_.derives_from(object_, "SyntaxError") &&
      objects_.is(field(kFirstOwn + 1), PythonObjects::string)) {
    ValueText place;
    place << "  File \"" << python_.text(space_, field(kFirstOwn + 1), buffer) << "\", line ";
    objects_.describe(field(kFirstOwn + 2), place);
    return copy_to(buffer, place.view());
  }
  std::string_view text;
  const uint64_t found = find_held([&](uint64_t held) {
    text = objects_.is(held, PythonObjects::string) ? python_.text(space_, held, buffer, true) : "";
    return text.find("  File \"") != text.npos;
  });
  return found != 0 ? text : "";
}

std::span<PythonFrame> PythonException::frames(std::span<PythonFrame> room) const {
  constexpr size_t kLongest = size_t{1} << 16;
  size_t count = 0;
  for (uint64_t entry = field(kTraceback); entry != 0 && count < kLongest;
       entry = space_.peek(entry + 16))
    room[count++ % room.size()] = frame_of_traceback(space_, python_.layout(), entry);
  if (count > room.size())
    std::ranges::rotate(room, room.begin() + std::ptrdiff_t(count % room.size()));
  room = room.first(std::min(count, room.size()));
  std::ranges::reverse(room);
  return room;
}

// Each running generator has an entry of its own in this list.
uint64_t handled_exception(AddressSpace& space, const PythonLayout& layout, uint64_t state) {
  constexpr uint64_t kListBeforeHandle = 32;
  const bool is_short = layout.minor >= 11;
  uint64_t entry = state != 0 ? space.peek(state + layout.thread_handle - kListBeforeHandle) : 0;
  for (int depth = 0; entry != 0 && depth < 64; ++depth) {
    const uint64_t value = space.peek(entry + (is_short ? 0 : 8));
    if ((space.peek(space.peek(value + 8) + 168) & bit(PythonObjects::exception)) != 0)
      return value;
    entry = space.peek(entry + (is_short ? 8 : 24));
  }
  return 0;
}

PythonFrame outermost_frame(AddressSpace& space, const PythonLayout& layout, uint64_t exception) {
  return frame_of_traceback(space, layout, exception_field(space, layout, exception, kTraceback));
}

}  // namespace sonde::unwind
