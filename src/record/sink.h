// Where records go. Header-only and signal-safe.
#pragma once

#include <initializer_list>

#include "record/format.h"

namespace sonde::record {

class Sink {
 public:
  virtual void append(Type type, Bytes record, std::initializer_list<Bytes> tail) = 0;

  template <typename Record>
  void add(const Record& record, std::initializer_list<Bytes> tail = {}) {
    append(Record::kType, bytes_of(record), tail);
  }

 protected:
  ~Sink() = default;
};

// The text and the NUL behind it.
inline Bytes terminated(std::string_view text) { return as_bytes({text.data(), text.size() + 1}); }

}  // namespace sonde::record
