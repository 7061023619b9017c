#pragma once

#include <utility>

#include "record/sink.h"

namespace sonde::agent {

// Writes items as records that are arrays of them.
template <typename Item>
class Batch {
 public:
  Batch(record::Sink& sink, record::Type type) : sink_(sink), type_(type) {}
  Batch(const Batch&) = delete;
  ~Batch() { flush(); }

  void add(const Item& item) {
    items_[size_++] = item;
    if (size_ == items_.size()) flush();
  }

 private:
  void flush() {
    const Bytes bytes = bytes_of(items_).first(std::exchange(size_, 0) * sizeof(Item));
    if (!bytes.empty()) sink_.append(type_, bytes, {});
  }

  record::Sink& sink_;
  record::Type type_;
  std::array<Item, 512> items_;
  size_t size_ = 0;
};

}  // namespace sonde::agent
