// An external merge sort of any number of buckets, which share a memory budget and a scratch file.
#pragma once

#include <algorithm>
#include <vector>

#include "trace/store/temp_file.h"

namespace sonde::trace {

// Items that are equal by `Before` keep their order.
template <typename T, typename Before>
class ExternalSorter {
 public:
  ExternalSorter(std::string folder, size_t budget)
      : folder_(std::move(folder)), most_held_(budget / sizeof(T)) {}

  void add(size_t bucket, const T& item) {
    if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
    buckets_[bucket].items.push_back(item);
    if (++held_ > most_held_) spill();
  }

  // Calls take(item) in order, and leaves the bucket empty.
  template <typename Take>
  void drain(size_t number, const Take& take) {
    if (number >= buckets_.size()) return;
    Bucket bucket = std::exchange(buckets_[number], {});
    held_ -= bucket.items.size();
    sort(bucket.items);
    std::vector<Reader> readers;
    for (const Run& run : bucket.runs) readers.push_back({run});
    readers.push_back({{}, std::move(bucket.items)});
    merge(readers, take);
  }

 private:
  struct Run {
    uint64_t offset = 0;
    size_t count = 0;
  };
  struct Bucket {
    std::vector<T> items;
    std::vector<Run> runs;
  };
  struct Reader {
    Run rest;
    std::vector<T> items;
    size_t at = 0;
  };

  static void sort(std::vector<T>& items) {
    if (!std::ranges::is_sorted(items, Before())) std::ranges::stable_sort(items, Before());
  }

  void spill() {
    if (!file_) file_.emplace(folder_).unlink();
    size_t capacity = 0;
    for (Bucket& bucket : buckets_) {
      if (!bucket.items.empty()) bucket.runs.push_back({size_, bucket.items.size()});
      sort(bucket.items);
      const Bytes bytes(reinterpret_cast<const uint8_t*>(bucket.items.data()),
                        bucket.items.size() * sizeof(T));
      file_->write(size_, bytes);
      size_ += bytes.size();
      bucket.items.clear();
      capacity += bucket.items.capacity();
      if (capacity > 2 * most_held_) bucket.items.shrink_to_fit();
    }
    held_ = 0;
  }

  bool has_item(Reader& reader, size_t batch) const {
    if (reader.at < reader.items.size()) return true;
    if (reader.rest.count == 0) return false;
    reader.items.resize(std::min(batch, reader.rest.count));
    const size_t size = reader.items.size() * sizeof(T);
    file_->read(reader.rest.offset, {reinterpret_cast<uint8_t*>(reader.items.data()), size});
    reader.rest = {reader.rest.offset + size, reader.rest.count - reader.items.size()};
    reader.at = 0;
    return true;
  }

  template <typename Take>
  void merge(std::vector<Reader>& readers, const Take& take) {
    const size_t batch = std::clamp<size_t>(most_held_ / 4 / readers.size(), 64, 4096);
    const auto is_later = [](const Reader* a, const Reader* b) {
      return a < b ? Before()(b->items[b->at], a->items[a->at])
                   : !Before()(a->items[a->at], b->items[b->at]);
    };
    std::vector<Reader*> heap;
    for (Reader& reader : readers) {
      if (has_item(reader, batch)) heap.push_back(&reader);
    }
    std::ranges::make_heap(heap, is_later);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, is_later);
      Reader* reader = heap.back();
      // Most input is nearly sorted, so stay with one run for as long as it is the earliest.
      do {
        take(reader->items[reader->at++]);
      } while (has_item(*reader, batch) && (heap.size() == 1 || !is_later(reader, heap[0])));
      if (has_item(*reader, batch)) {
        std::ranges::push_heap(heap, is_later);
      } else {
        heap.pop_back();
      }
    }
  }

  std::string folder_;
  size_t most_held_;
  size_t held_ = 0;
  std::vector<Bucket> buckets_;
  std::optional<TempFile> file_;
  uint64_t size_ = 0;
};

}  // namespace sonde::trace
