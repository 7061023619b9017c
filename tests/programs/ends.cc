// Ends in the way that its argument names.
#include <sys/resource.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

struct MeshError : std::exception {
  const char* what() const noexcept override { return "the mesh is tangled"; }
};

std::vector<int> sizes;

[[gnu::noinline]] void fail_in_handler() {
  try {
    throw std::runtime_error("no such table");
  } catch (const std::exception& error) {
    std::puts(error.what());
    std::exit(4);  // @handler
  }
}

[[gnu::noinline]] void fail_after_handler() {
  try {
    throw std::runtime_error("handled long ago");
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  std::exit(5);  // @after
}

[[gnu::noinline]] void exhaust_memory() {
  const rlimit limit = {rlim_t{1} << 30, rlim_t{1} << 30};
  setrlimit(RLIMIT_AS, &limit);
  sizes.resize(size_t{1} << 29);  // @memory
}

[[gnu::noinline]] void fill_disk() {
  FILE* file = std::fopen("/dev/full", "w");
  std::fputs("result", file);
  if (std::fflush(file) != 0) std::exit(6);  // @disk
  std::fclose(file);
}

int main(int count, char** arguments) {
  sizes = {4, 5};
  const std::string way = arguments[1];
  if (way == "exit" && sizes[0] > 0) std::exit(3);       // @exit
  if (way == "_exit") _exit(3);                          // @_exit
  if (way == "assert") assert(count > 5);                // @assert
  if (way == "throw") throw std::out_of_range("row 9");  // @throw
  if (way == "custom") throw MeshError();                // @custom
  if (way == "text") throw "out of fuel";                // @text
  if (way == "rethrow") std::rethrow_exception(std::make_exception_ptr(std::logic_error("kept")));
  if (way == "handler") fail_in_handler();
  if (way == "after") fail_after_handler();
  if (way == "memory") exhaust_memory();
  if (way == "disk") fill_disk();
  if (way == "overflow") sizes.data()[count] = 1;  // @overflow
  if (way == "trap") __builtin_trap();             // @trap
#if defined(__x86_64__)
  if (way == "xop") asm volatile(".byte 0x8f, 0xe9, 0x78, 0xc2, 0xc0");
#endif
  return way == "return" ? 1 : 0;
}
