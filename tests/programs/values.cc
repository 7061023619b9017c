// Crashes with variables of every kind in its frames.
#include <array>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

enum class Phase : uint8_t { load, solve };
enum Option : uint8_t { kFast = 1, kQuiet = 2, kCheck = 4 };

struct Base {
  int id = 7;
};

struct Cell : Base {
  double mass = 2.5;
  Cell* next = nullptr;
  unsigned level : 3 = 5;
  int tilt : 4 = -2;
};

int generation = 3;

void escape(const void* address) { asm volatile("" ::"r"(address) : "memory"); }

template <typename... Values>
void keep(const Values&... values) {
  (escape(&values), ...);
}

class Mesh {
 public:
  [[gnu::noinline]] double weigh(const Cell* cell, long index, double scale) {
    return cell->next->mass * weights_[index] * scale + generation;  // @weigh
  }

 private:
  std::vector<double> weights_ = {0.5, 1.5};
};

void (*volatile sink)(long) = [](long /*number*/) {};

// When optimized, `seed` is known only from its caller, and `scratch` is gone.
[[gnu::noinline]] double solve(int seed, long volatile* source) {
  const long scratch = *source;
  sink(scratch + seed);
  Mesh mesh;
  Cell cell;
  Phase phase = Phase::solve;
  auto options =
      static_cast<Option>(kFast | kCheck);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  const char* label = "first\n\x1b[31m";
  const char* wild = reinterpret_cast<const char*>(0x12345678);
  const char* secret = std::getenv("SECRET");
  std::string small = "mesh";
  std::string large(40, 'x');
  std::vector<int> counts = {1, 2, 3};
  std::vector<bool> flags = {true, false};
  std::vector<std::string> names = {"a", "b"};
  std::array<float, 2> pair = {0.25F, -1};
  std::map<int, std::string> ordered = {{3, "c"}, {1, "a"}, {2, "b"}};
  std::unordered_map<int, int> hashed = {{4, 16}};
  std::set<int> seen = {9, 8};
  std::list<int> chain = {5, 6};
  std::deque<int> pending = {1, 2};
  std::optional<int> some = 4;
  std::optional<int> none;
  auto owned = std::make_unique<int>(11);
  std::complex<double> wave(1, -2);
  int grid[2][2] = {{1, 2}, {3, 4}};
  long double wide = 1.5L;
  keep(mesh, cell, phase, options, label, wild, secret, small, large, counts, flags, names, pair,
       ordered, hashed, seen, chain, pending, some, none, owned, wave, grid, wide);
  const double weight = mesh.weigh(&cell, *source - 40, 0.125 * static_cast<double>(*source));
  sink(0);
  return weight;
}

int main(int count, char** /*arguments*/) {
  long volatile source = 41;
  const double weight = solve(count > 5 ? 1 : 1234, &source);
  return weight + solve(count, &source) > 0 ? 0 : 1;
}
