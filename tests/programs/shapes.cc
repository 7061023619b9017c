// Code with what makes lookups hard: inlining, templates, cold paths and unused functions.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace geometry {

template <typename T>
struct Box {
  T width;
  T height;
  T area() const {
    if (width < 0) throw std::range_error("negative width " + std::to_string(width));
    return width * height;
  }
};

[[gnu::noinline]] long total(std::vector<Box<long>> boxes) {
  std::sort(boxes.begin(), boxes.end(), [](auto& a, auto& b) { return a.area() < b.area(); });
  std::map<long, long> counts;
  for (const auto& box : boxes) ++counts[box.area()];
  return counts.begin()->second;
}

}  // namespace geometry

// Long enough that, once dropped and moved to address 0, it covers the code that is kept.
void dropped() { asm volatile(".rept 40000; nop; .endr"); }  // @dropped

int main(int argc, char** argv) {
  std::printf("%ld %s\n", geometry::total({{argc, 2}, {3, argc}}), *argv);
}
