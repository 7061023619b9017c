// Holds memory through the standard library, some of it from before main().
#include <map>
#include <string>
#include <vector>

const std::vector<char> table(16 << 20);  // NOLINT(bugprone-throwing-static-initialization) @table

int main() {
  const std::vector<double> grid(4 << 20);  // @grid
  std::map<int, std::string> names;
  for (int i = 0; i < 24 << 10; ++i) names[i].resize(1000);  // @names
  return static_cast<int>(grid[names.size()]) + table[names.size()];
}
