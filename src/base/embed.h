#pragma once

#include <string_view>

// Defines `name()`, which gives the content of a file as it was at the build.
#define SONDE_EMBED(name, path)                                                                   \
  asm(".pushsection .rodata." #name "; sonde_" #name "_begin: .incbin \"" path "\"; sonde_" #name \
      "_end: .popsection");                                                                       \
  extern "C" [[gnu::visibility("hidden")]] const char sonde_##name##_begin[],                     \
      sonde_##name##_end[];                                                                       \
  static std::string_view name() { return {sonde_##name##_begin, sonde_##name##_end}; }           \
  static_assert(true)
