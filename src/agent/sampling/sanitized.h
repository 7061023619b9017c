#pragma once

// Null unless the program is built with that sanitizer.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_init();
[[gnu::weak, gnu::visibility("default")]] void __msan_init();
[[gnu::weak, gnu::visibility("default")]] void __tsan_init();
}

namespace sonde::agent {

// A sanitizer wraps memcpy and its like, and would report the reading of the program's stacks.
inline bool is_sanitized() {
  return __asan_init != nullptr || __msan_init != nullptr || __tsan_init != nullptr;
}

}  // namespace sonde::agent
