// Threads convert columns of a table, and one cell is no number.
#include <iostream>
#include <string>
#include <thread>
#include <vector>

void Sum(const std::vector<std::string>& column, double* total) {
  for (const std::string& cell : column) {
    *total += std::stod(cell);  // @convert
  }
}

int main() {
  std::vector<std::vector<std::string>> table = {{"1", "2"}, {"3", "n/a"}, {"5", "6"}};
  std::vector<double> totals(table.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < table.size(); ++i) threads.emplace_back(Sum, table[i], &totals[i]);
  for (std::thread& thread : threads) thread.join();
  for (double total : totals) std::cout << total << "\n";
}
