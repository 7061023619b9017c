// Prints the nanoseconds for each frame of three unwinders, warm, on one stack of distinct frames.
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <swlu.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

volatile int sink;

template <typename Unwind>
double time_frames(const Unwind& unwind) {
  constexpr int kCalls = 20000;
  double best = 1e9;
  for (int round = 0; round < 15; ++round) {
    int frames = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) frames += unwind();
    best = std::min(
        best,
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
            frames);
  }
  return best;
}

template <int kDepth>
[[gnu::noinline]] void descend() {
  if constexpr (kDepth == 0) {
    static void* pointers[64];
    static uint64_t addresses[64];
    // libunwind has a backtrace() of its own.
    const auto glibc =
        reinterpret_cast<int (*)(void**, int)>(dlsym(dlopen("libc.so.6", RTLD_NOW), "backtrace"));
    printf("%f %f %f\n", time_frames([] { return swlu_backtrace(addresses, 64); }),
           time_frames([] { return unw_backtrace(pointers, 64); }),
           time_frames([&] { return glibc(pointers, 64); }));
  } else {
    descend<kDepth - 1>();
  }
  sink = kDepth;
}

}  // namespace

int main() { descend<27>(); }
