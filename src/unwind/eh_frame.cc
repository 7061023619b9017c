#include "unwind/eh_frame.h"

namespace sonde::unwind {
namespace {

constexpr uint8_t kOmitted = 0xff;
constexpr uint8_t kPcRelative = 0x10;
constexpr uint8_t kTableOfInt32 = 0x3b;  // Signed, 4 bytes, relative to the header.
constexpr uint32_t kLongestEntry = uint32_t{1} << 24;

// The entry at `address`, behind its length; empty at the end of the section or at damage.
Block entry_at(AddressSpace& space, uint64_t address) {
  const auto length = space.peek<uint32_t>(address);
  if (length == 0 || length > kLongestEntry) return {};
  return {Cursor(space.view(address + 4, length)), address + 4};
}

void read_augmentation(std::string_view letters, Block data, Fde& fde) {
  for (const char letter : letters) {
    if (letter == 'R') fde.pointer_encoding = data.cursor.u8();
    if (letter == 'L') data.cursor.skip(1);
    if (letter == 'P') data.pointer(data.cursor.u8() & 0x0f);
    if (letter == 'S') fde.is_signal_return = true;
  }
}

// Returns whether its entries carry augmentation data.
bool read_common_entry(Block cie, Fde& fde) {
  Cursor& cursor = cie.cursor;
  if (cursor.u32() != 0) cursor.fail();
  const uint8_t version = cursor.u8();
  const std::string_view letters = cursor.string();
  if (version >= 4) cursor.skip(2);  // The sizes of an address and of a segment selector.
  fde.code_alignment = cursor.uleb();
  fde.data_alignment = cursor.sleb();
  fde.return_register = version == 1 ? cursor.u8() : cursor.uleb();
  if (letters.starts_with('z')) {
    read_augmentation(letters, {cursor.take(cursor.uleb()), cie.start}, fde);
  } else if (!letters.empty()) {
    cursor.fail();
  }
  fde.common_program = cie;
  return !letters.empty();
}

bool read_fde(AddressSpace& space, Block entry, uint64_t address, Fde& fde) {
  const uint32_t distance = entry.cursor.u32();
  if (distance == 0) return false;
  fde = {};
  const bool has_data = read_common_entry(entry_at(space, entry.start - distance), fde);
  fde.begin = entry.pointer(fde.pointer_encoding);
  fde.end = fde.begin + entry.pointer(fde.pointer_encoding & 0x0f);
  if (has_data) entry.cursor.skip(entry.cursor.uleb());
  fde.program = entry;
  return entry.cursor.ok() && fde.common_program.cursor.ok() && fde.begin <= address &&
         address < fde.end;
}

bool scan(AddressSpace& space, uint64_t start, uint64_t size, uint64_t address, Fde& fde) {
  for (uint64_t at = start; at - start < size;) {
    const Block entry = entry_at(space, at);
    if (entry.cursor.at_end()) return false;
    if (read_fde(space, entry, address, fde)) return true;
    at = entry.start + entry.cursor.remaining();
  }
  return false;
}

bool search(AddressSpace& space, uint64_t header, uint64_t table, uint64_t count, uint64_t address,
            Fde& fde) {
  const auto cell = [&](uint64_t at) { return header + space.peek<int32_t>(at); };
  uint64_t low = 0;
  for (uint64_t high = count; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (cell(table + middle * 8) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low > 0 && read_fde(space, entry_at(space, cell(table + low * 8 - 4)), address, fde);
}

}  // namespace

uint64_t Block::pointer(uint8_t encoding) {
  if (encoding == kOmitted) return 0;
  if ((encoding & 0xe0) != 0) cursor.fail();
  const uint64_t base = (encoding & kPcRelative) != 0 ? address() : 0;
  switch (encoding & 0x0f) {
    case 0x00:
    case 0x04:
    case 0x0c: return base + cursor.u64();
    case 0x01: return base + cursor.uleb();
    case 0x02: return base + cursor.u16();
    case 0x03: return base + cursor.u32();
    case 0x09: return base + cursor.sleb();
    case 0x0a: return base + cursor.read<int16_t>();
    case 0x0b: return base + cursor.read<int32_t>();
    default: cursor.fail(); return 0;
  }
}

bool find_fde(AddressSpace& space, const Module& module, uint64_t address, Fde& fde) {
  if (module.eh_frame_hdr == 0) {
    return scan(space, module.eh_frame, module.eh_frame_size, address, fde);
  }
  Block header{Cursor(space.view(module.eh_frame_hdr, 20)), module.eh_frame_hdr};
  const auto [version, section_encoding, count_encoding, table_encoding] =
      header.cursor.read<std::array<uint8_t, 4>>();
  const uint64_t section = header.pointer(section_encoding);
  const uint64_t count = header.pointer(count_encoding);
  if (version != 1 || !header.cursor.ok()) return false;
  // Linkers leave the table out when they meet an entry that they cannot sort.
  if (table_encoding != kTableOfInt32)
    return scan(space, section, module.end - section, address, fde);
  return search(space, header.start, header.address(), count, address, fde);
}

}  // namespace sonde::unwind
