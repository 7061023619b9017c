// Finds the longest chain of tasks in a graph that has a cycle.
#include <algorithm>
#include <iostream>
#include <vector>

using Graph = std::vector<std::vector<int>>;

int Depth(const Graph& needs, int task) {  // @recurse
  int deepest = 0;
  for (int other : needs[task]) {                      // @recurse
    deepest = std::max(deepest, Depth(needs, other));  // @recurse
  }
  return deepest + 1;
}

int main() {
  Graph needs = {{1}, {2}, {3}, {1}};
  std::cout << "scheduling " << needs.size() << " tasks" << std::endl;
  std::cout << Depth(needs, 0) << " stages\n";
}
