// Structs to bytes and back, for caches. One list of a struct's fields, in `visit_fields`, serves
// both.
#pragma once

#include "base/cursor.h"
#include "trace/reported.h"

namespace sonde::trace {

void visit_fields(auto& visit, CollectiveTimes& t) {
  visit(t.rank, t.elapsed, t.transit, t.waiting, t.bytes);
}
void visit_fields(auto& visit, LinkUse& l) { visit(l.from, l.to, l.transport, l.bytes, l.time); }
void visit_fields(auto& visit, MemoryHolder& h) { visit(h.stack, h.place, h.bytes, h.blocks); }
void visit_fields(auto& visit, MemoryUse& m) {
  visit(m.rank, m.device, m.segments, m.reserved, m.allocated, m.largest_free, m.history, m.peak,
        m.failures, m.holders);
}
void visit_fields(auto& visit, Reported& r) {
  visit(r.world_size, r.collectives, r.links, r.memory);
}

struct FieldEncoder {
  void operator()(auto&... fields) { (put(fields), ...); }

  template <typename T>
  void put(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      out += as_text(bytes_of(value));
    } else {
      visit_fields(*this, value);
    }
  }
  void put(std::string& text) {
    put_size(text.size());
    out += text;
  }
  template <typename T>
  void put(std::optional<T>& value) {
    out += value ? '\1' : '\0';
    if (value) put(*value);
  }
  template <typename T>
  void put(std::vector<T>& items) {
    put_size(items.size());
    for (T& item : items) put(item);
  }
  template <typename T, size_t kSize>
  void put(std::array<T, kSize>& items) {
    for (T& item : items) put(item);
  }
  void put_size(uint64_t size) { put(size); }

  std::string out;
};

struct FieldDecoder {
  void operator()(auto&... fields) { (get(fields), ...); }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      value = in.read<T>();
    } else {
      visit_fields(*this, value);
    }
  }
  void get(std::string& text) { text = as_text(in.bytes(in.u64())); }
  template <typename T>
  void get(std::optional<T>& value) {
    if (in.u8() != 0) get(value.emplace());
  }
  template <typename T>
  void get(std::vector<T>& items) {
    for (uint64_t count = in.u64(); count > 0 && in.ok(); --count) get(items.emplace_back());
  }
  template <typename T, size_t kSize>
  void get(std::array<T, kSize>& items) {
    for (T& item : items) get(item);
  }

  Cursor in;
};

}  // namespace sonde::trace
