// A heat solver with a bug: the last strip has no neighbour below it, and relax() reads one anyway.
#include <pthread.h>

#include <cstdio>
#include <thread>
#include <vector>

struct Strip {
  const Strip* below = nullptr;
  int width = 0;
  std::vector<double> cells;

  double edge(int column) const { return cells[column % width]; }
};

[[gnu::noinline]] void relax(Strip& strip) {
  for (int column = 0; column < strip.width; ++column) {
    strip.cells[column] = (strip.cells[column] + strip.below->edge(column)) / 2;
  }
}

int main() {
  constexpr int kStrips = 4;
  std::vector<Strip> strips(kStrips, Strip{nullptr, 1024, std::vector<double>(1024, 20.0)});
  for (int i = 0; i + 1 < kStrips; ++i) strips[i].below = &strips[i + 1];

  pthread_barrier_t done;
  pthread_barrier_init(&done, nullptr, kStrips);
  std::vector<std::thread> workers;
  for (Strip& strip : strips) {
    workers.emplace_back([&] {
      relax(strip);
      pthread_barrier_wait(&done);
    });
  }
  for (std::thread& worker : workers) worker.join();
  std::printf("%f\n", strips[0].cells[0]);
}
