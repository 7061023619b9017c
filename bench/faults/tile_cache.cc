// A reader and an evictor take the locks of a cache in opposite orders.
#include <barrier>
#include <iostream>
#include <mutex>
#include <thread>

std::mutex index_lock, pages_lock;
std::barrier both_busy(2);

void Read() {
  std::lock_guard index(index_lock);
  both_busy.arrive_and_wait();
  std::lock_guard pages(pages_lock);  // @second
}

void Evict() {
  std::lock_guard pages(pages_lock);
  both_busy.arrive_and_wait();
  std::lock_guard index(index_lock);  // @second
}

int main() {
  std::cout << "serving tiles" << std::endl;
  std::jthread reader(Read), evictor(Evict);
}
