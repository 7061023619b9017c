// CPython's exceptions and their tracebacks, read from memory.
#pragma once

#include "record/failure.h"
#include "unwind/python_objects.h"

namespace sonde::unwind {

class PythonException {
 public:
  PythonException(AddressSpace& space, const Python& python, uint64_t object,
                  record::Exception::Link link)
      : space_(space), python_(python), objects_(space, python), link_(link) {
    if (python.layout().has_objects && objects_.is(object, PythonObjects::exception))
      object_ = object;
  }

  // False at the end of a chain.
  explicit operator bool() const { return object_ != 0; }
  // Moves to the one that led to this.
  void next();

  record::Exception::Link link() const { return link_; }
  std::string_view type_name() const { return objects_.type_name(object_); }

  // From its arguments, since its __str__ is the job's code. Both end in a NUL.
  std::string_view message(std::span<char> buffer) const;
  // The text of another process's traceback, as wrappers of remote errors keep it.
  std::string_view carried_traceback(std::span<char> buffer) const;

  // The last frames of its traceback that fit, innermost first.
  std::span<PythonFrame> frames(std::span<PythonFrame> room) const;

 private:
  uint64_t field(uint64_t index) const;
  uint64_t arguments() const { return space_.peek(object_ + 24); }
  template <typename Matches>
  uint64_t find_held(const Matches& matches) const;
  void describe_arguments(ValueText& text) const;

  AddressSpace& space_;
  const Python& python_;
  PythonObjects objects_;
  uint64_t object_ = 0;
  record::Exception::Link link_;
  int steps_left_ = 8;
};

// The exception that a thread is handling; 0 if there is none.
uint64_t handled_exception(AddressSpace& space, const PythonLayout& layout, uint64_t state);

// The frame that has caught it, or that it has last left. Its code is 0 if there is none.
PythonFrame outermost_frame(AddressSpace& space, const PythonLayout& layout, uint64_t exception);

}  // namespace sonde::unwind
