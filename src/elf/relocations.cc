#include "elf/relocations.h"

#include <algorithm>
#include <optional>

#include "base/error.h"

namespace sonde::elf {
namespace {

enum class Action : uint8_t { ignore, set, add, subtract };
constexpr uint8_t kUleb = 0;

struct Kind {
  uint16_t machine;
  uint32_t type;
  Action action;
  uint8_t bits;  // Or kUleb.
};

constexpr uint16_t kLoongArch = 258;

// clang-format off
constexpr Kind kKinds[] = {
    {EM_X86_64, R_X86_64_64, Action::set, 64},        {EM_X86_64, R_X86_64_32, Action::set, 32},
    {EM_X86_64, R_X86_64_32S, Action::set, 32},       {EM_386, R_386_32, Action::set, 32},
    {EM_AARCH64, R_AARCH64_ABS64, Action::set, 64},   {EM_AARCH64, R_AARCH64_ABS32, Action::set, 32},
    {EM_ARM, R_ARM_ABS32, Action::set, 32},
    {EM_PPC64, R_PPC64_ADDR64, Action::set, 64},      {EM_PPC64, R_PPC64_ADDR32, Action::set, 32},
    {EM_AMDGPU, 3, Action::set, 64},                  {EM_AMDGPU, 6, Action::set, 32},
    // R_CUDA_32, R_CUDA_64, R_CUDA_G32, R_CUDA_G64.
    {EM_CUDA, 1, Action::set, 32},                    {EM_CUDA, 2, Action::set, 64},
    {EM_CUDA, 3, Action::set, 32},                    {EM_CUDA, 4, Action::set, 64},
    // Linker relaxation moves code, so these two machines leave even differences to relocations.
    {EM_RISCV, R_RISCV_32, Action::set, 32},          {EM_RISCV, R_RISCV_64, Action::set, 64},
    {EM_RISCV, R_RISCV_SET6, Action::set, 6},         {EM_RISCV, R_RISCV_SUB6, Action::subtract, 6},
    {EM_RISCV, R_RISCV_SET8, Action::set, 8},         {EM_RISCV, R_RISCV_SET16, Action::set, 16},
    {EM_RISCV, R_RISCV_SET32, Action::set, 32},
    {EM_RISCV, R_RISCV_ADD8, Action::add, 8},         {EM_RISCV, R_RISCV_SUB8, Action::subtract, 8},
    {EM_RISCV, R_RISCV_ADD16, Action::add, 16},       {EM_RISCV, R_RISCV_SUB16, Action::subtract, 16},
    {EM_RISCV, R_RISCV_ADD32, Action::add, 32},       {EM_RISCV, R_RISCV_SUB32, Action::subtract, 32},
    {EM_RISCV, R_RISCV_ADD64, Action::add, 64},       {EM_RISCV, R_RISCV_SUB64, Action::subtract, 64},
    {EM_RISCV, 60, Action::set, kUleb},               {EM_RISCV, 61, Action::subtract, kUleb},
    {kLoongArch, 1, Action::set, 32},                 {kLoongArch, 2, Action::set, 64},
    {kLoongArch, 47, Action::add, 8},                 {kLoongArch, 52, Action::subtract, 8},
    {kLoongArch, 48, Action::add, 16},                {kLoongArch, 53, Action::subtract, 16},
    {kLoongArch, 50, Action::add, 32},                {kLoongArch, 55, Action::subtract, 32},
    {kLoongArch, 51, Action::add, 64},                {kLoongArch, 56, Action::subtract, 64},
    {kLoongArch, 105, Action::add, 6},                {kLoongArch, 106, Action::subtract, 6},
    {kLoongArch, 107, Action::add, kUleb},            {kLoongArch, 108, Action::subtract, kUleb},
};
// clang-format on

Kind kind_of(uint16_t machine, uint32_t type) {
  bool machine_is_known = false;
  for (const Kind& kind : kKinds) {
    if (kind.machine == machine && kind.type == type) return kind;
    machine_is_known |= kind.machine == machine;
  }
  // What is left on a known machine locates variables, which lookups never read. On any other,
  // debug relocations are taken as absolute: an object's addresses and offsets fit in 32 bits, and
  // in little-endian order those come first whatever the field's width.
  return {machine, type, machine_is_known || type == 0 ? Action::ignore : Action::set, 32};
}

struct Relocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;
  std::optional<uint64_t> addend;  // Absent if it is in the field itself.
};

Relocation read_relocation(Cursor& cursor, bool is_64_bit, bool has_addend) {
  const int word = is_64_bit ? 8 : 4;
  Relocation relocation;
  relocation.offset = cursor.sized(word);
  const uint64_t info = cursor.sized(word);
  relocation.type = is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
  relocation.symbol = is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
  if (has_addend) relocation.addend = cursor.sized(word);
  return relocation;
}

bool apply(const Kind& kind, const Relocation& relocation, uint64_t symbol,
           std::span<uint8_t> content) {
  Cursor field(content, relocation.offset);
  const uint64_t old = kind.bits == kUleb ? field.uleb() : field.sized((kind.bits + 7) / 8);
  if (!field.ok()) return false;
  const bool adds_in_place = !relocation.addend || kind.action != Action::set;
  uint64_t value = symbol + relocation.addend.value_or(0);
  if (kind.action == Action::subtract) value = 0 - value;
  if (adds_in_place) value += old;
  if (kind.bits == 6) value = (old & 0xc0) | (value & 0x3f);
  for (uint64_t at = relocation.offset; at < field.offset(); ++at) {
    content[at] = kind.bits == kUleb ? (content[at] & 0x80) | (value & 0x7f) : value;
    value >>= kind.bits == kUleb ? 7 : 8;
  }
  return true;
}

}  // namespace

void relocate(const Image& image, const Section& section, std::span<uint8_t> content) {
  const auto& sections = image.sections();
  const auto table = std::ranges::find_if(sections, [&](const Section& candidate) {
    return (candidate.type == SHT_REL || candidate.type == SHT_RELA) &&
           candidate.info == section.index && candidate.link < sections.size();
  });
  if (table == sections.end()) return;
  const std::vector<Symbol> symbols = image.symbols(sections[table->link]);
  for (Cursor cursor(image.stored(*table).bytes); !cursor.at_end();) {
    const uint64_t at = cursor.offset();
    const Relocation entry = read_relocation(cursor, image.is_64_bit(), table->type == SHT_RELA);
    const Kind kind = kind_of(image.machine(), entry.type);
    if (kind.action == Action::ignore) continue;
    if (!cursor.ok() || entry.symbol >= symbols.size() ||
        !apply(kind, entry, symbols[entry.symbol].address, content)) {
      fail("{}: bad relocation at {}+{:#x}", image.path(), table->name, at);
    }
  }
}

}  // namespace sonde::elf
