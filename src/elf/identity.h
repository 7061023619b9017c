// What tells one build of a module from another. Header-only and signal-safe.
#pragma once

#include <elf.h>

#include "base/cursor.h"

namespace sonde::elf {

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  Bytes data;
};

// Reads the next note; false at the end or at damage.
inline bool next_note(Cursor& cursor, uint64_t alignment, Note& note) {
  const auto skip_padding = [&] {
    const uint64_t padding = align_up(cursor.offset(), alignment == 8 ? 8 : 4) - cursor.offset();
    cursor.skip(padding < cursor.remaining() ? padding : cursor.remaining());
  };
  if (cursor.at_end()) return false;
  const auto header = cursor.read<Elf64_Nhdr>();
  note.type = header.n_type;
  note.owner = Cursor(cursor.bytes(header.n_namesz)).string();
  skip_padding();
  note.data = cursor.bytes(header.n_descsz);
  skip_padding();
  return cursor.ok();
}

constexpr size_t kLongestBuildId = 64;

inline Bytes find_build_id(Bytes notes, uint64_t alignment) {
  Cursor cursor(notes);
  for (Note note; next_note(cursor, alignment, note);) {
    if (note.type == NT_GNU_BUILD_ID && note.owner == "GNU" &&
        note.data.size() <= kLongestBuildId) {
      return note.data;
    }
  }
  return {};
}

// Folds one loadable segment into a fingerprint that starts at 0. It stands in for a missing
// build-id, and uses only what stripping leaves alone.
constexpr uint64_t add_to_fingerprint(uint64_t fingerprint, uint64_t address, uint64_t size) {
  constexpr uint64_t kOddMixer = 0x9e3779b97f4a7c15;
  return ((fingerprint + address + 1) * kOddMixer + size) * kOddMixer;
}

}  // namespace sonde::elf
