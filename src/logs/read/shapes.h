// A line's shape is its words, without the numbers that change from one printing to the next.
// Nearly all of a large log has a few shapes, which need to be understood only once.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::logs {

// A hash, never 0. Words that hold a digit do not count. `slack` bytes past the line can be read.
uint64_t shape_of(std::string_view line, size_t slack = 0);

// What a line is to the job's progress.
enum class LineUse : uint8_t { notable, blank, border, neutral, warning, ordinary, step, bar };

struct Shape {
  uint64_t hash = 0;
  int64_t count = 0;
  int64_t first_seen = 0;  // The file's ordinary lines until then.
  int32_t rank = -1;       // The first that printed it.
  uint32_t opens = 0;      // The number, from 1, of the last file that starts with it.
  LineUse use = LineUse::notable;
  bool has_label = false;
  bool has_bare_label = false;  // That is only a number, as srun's.
  bool is_shared = false;       // Another rank printed it too.
  bool names_process = false;

  void note_rank(int64_t printer) {
    if (rank < 0) rank = static_cast<int32_t>(printer);
    is_shared |= rank != printer;
  }
};

class ShapeTable {
 public:
  // It adds a new shape. References last until the next call, since a full table starts afresh.
  Shape& operator[](uint64_t hash) {
    Shape& shape = slots_[slot_of(hash)];
    return shape.hash == hash ? shape : add(hash);
  }

  // With a count of 0 if it is not there.
  const Shape& find(uint64_t hash) const { return slots_[slot_of(hash)]; }
  const std::vector<Shape>& slots() const { return slots_; }

 private:
  size_t slot_of(uint64_t hash) const {
    const size_t mask = slots_.size() - 1;
    size_t slot = (hash >> 32) & mask;
    while (slots_[slot].hash != hash && slots_[slot].hash != 0) slot = (slot + 1) & mask;
    return slot;
  }
  Shape& add(uint64_t hash);

  std::vector<Shape> slots_{size_t{1} << 10};
  size_t size_ = 0;
};

}  // namespace sonde::logs
