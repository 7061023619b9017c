#include "fatbin/read/device_elf.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"

namespace sonde::fatbin {
namespace {

constexpr std::string_view kTheadInfo = ".hg_info.";

bool is_theads(const elf::Image& file) {
  return std::ranges::any_of(file.sections(), [](const elf::Section& section) {
    return section.name.starts_with(".hg_info");
  });
}

template <typename Header, typename Section>
uint64_t extent(Bytes bytes) {
  constexpr uint64_t kAbsurd = uint64_t{1} << 40;
  const auto header = Cursor(bytes).read<Header>();
  if (header.e_version != EV_CURRENT || header.e_ehsize != sizeof header ||
      header.e_shentsize != sizeof(Section) || is_host_machine(header.e_machine) ||
      header.e_shoff == 0 || header.e_shoff > kAbsurd || header.e_phoff > kAbsurd) {
    return 0;
  }
  const uint64_t count =
      header.e_shnum != 0
          ? header.e_shnum
          : std::min<uint64_t>(Cursor(bytes, header.e_shoff).read<Section>().sh_size, kAbsurd);
  uint64_t end = std::max<uint64_t>(header.e_shoff + count * sizeof(Section),
                                    header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize);
  Cursor cursor(bytes, header.e_shoff);
  for (uint64_t i = 0; i < count && end <= bytes.size(); ++i) {
    const auto section = cursor.read<Section>();
    // Vendors' own types may have a size and no bytes.
    if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL ||
        section.sh_type >= SHT_LOPROC)
      continue;
    end = std::max(end, std::min<uint64_t>(section.sh_offset, kAbsurd) +
                            std::min<uint64_t>(section.sh_size, kAbsurd));
  }
  return end;
}

// "rv32imv", from the single-letter extensions.
std::string riscv_arch(const elf::Image& file) {
  std::string arch = file.is_64_bit() ? "rv64" : "rv32";
  const std::string isa = riscv_isa(file);
  for (const std::string_view part :
       split(std::string_view(isa).substr(std::min<size_t>(isa.size(), 4)), '_')) {
    if (part.size() > 1 && std::isdigit(static_cast<unsigned char>(part[1])) != 0) arch += part[0];
  }
  return arch;
}

// How T-Head marks a kernel's symbol is not public, but each has a section of its own.
void describe_thead(const elf::Image& file, std::vector<Function>& functions) {
  std::unordered_set<std::string_view> kernels;
  for (const elf::Section& section : file.sections()) {
    if (section.name.starts_with(kTheadInfo))
      kernels.insert(section.name.substr(kTheadInfo.size()));
  }
  for (Function& function : functions) function.is_kernel = kernels.erase(function.name) > 0;
  for (const elf::Section& section : file.sections()) {
    if (section.name.starts_with(kTheadInfo) &&
        kernels.erase(section.name.substr(kTheadInfo.size())) > 0) {
      functions.push_back({std::string(section.name.substr(kTheadInfo.size())), true});
    }
  }
}

}  // namespace

bool is_host_machine(uint16_t machine) {
  return machine == EM_X86_64 || machine == EM_AARCH64 || machine == EM_386 || machine == EM_PPC64;
}

uint64_t device_elf_size(Bytes bytes) {
  if (bytes.size() < sizeof(Elf64_Ehdr) || !as_text(bytes).starts_with(ELFMAG) ||
      bytes[EI_DATA] != ELFDATA2LSB)
    return 0;
  if (bytes[EI_CLASS] == ELFCLASS32) return extent<Elf32_Ehdr, Elf32_Shdr>(bytes);
  return bytes[EI_CLASS] == ELFCLASS64 ? extent<Elf64_Ehdr, Elf64_Shdr>(bytes) : 0;
}

uint32_t flags_of(const elf::Image& file) {
  return Cursor(file.bytes(), file.is_64_bit() ? 48 : 36).u32();
}

std::string riscv_isa(const elf::Image& file) {
  const elf::Section* section = file.find_section(".riscv.attributes");
  const std::string_view text = section != nullptr ? as_text(file.stored(*section).bytes) : "";
  const size_t start = text.find(file.is_64_bit() ? "rv64" : "rv32");
  return start == std::string_view::npos
             ? ""
             : std::string(Cursor(as_bytes(text), start).string().substr(0, 2048));
}

void identify_elf(Image& image) {
  std::string arch;
  try {
    const elf::Image file("", image.stored);
    if (is_theads(file)) {
      image.vendor = Vendor::thead;
      arch = "ppu";
    } else if (file.machine() == EM_CUDA) {
      image.vendor = Vendor::nvidia;
      arch = cuda_arch(file);
    } else if (file.machine() == EM_AMDGPU) {
      image.vendor = Vendor::amd;
      arch = amdgpu_arch(file);
    } else if (file.machine() == kAscendMachine) {
      image.vendor = Vendor::ascend;
      arch = "ascend";
    } else {
      arch = file.machine() == EM_RISCV ? riscv_arch(file) : elf::machine_name(file.machine());
    }
  } catch (const Error&) {
    return;  // Reading its functions will say what is wrong.
  }
  if (image.arch.empty()) image.arch = arch;
}

std::string format_name(const elf::Image& file) {
  constexpr std::pair<uint16_t, const char*> kNames[] = {
      {EM_X86_64, "x86-64"}, {EM_AARCH64, "aarch64"}, {EM_CUDA, "cuda"},
      {EM_AMDGPU, "amdgpu"}, {EM_RISCV, "riscv"},     {kAscendMachine, "ascend"}};
  const auto* known =
      std::ranges::find(kNames, file.machine(), &std::pair<uint16_t, const char*>::first);
  return fmt::format("ELF{}-{}", file.is_64_bit() ? 64 : 32,
                     is_theads(file)             ? "alippu"
                     : known != std::end(kNames) ? known->second
                                                 : "unknown");
}

std::vector<elf::Symbol> symbols_of(const elf::Image& file) {
  const elf::Section* table = file.find_section_of_type(SHT_SYMTAB);
  if (table == nullptr) table = file.find_section_of_type(SHT_DYNSYM);
  return table != nullptr ? file.symbols(*table) : std::vector<elf::Symbol>();
}

std::vector<Function> read_functions(const elf::Image& file) {
  if (!file.damage().empty()) throw Error(file.damage());
  std::vector<Function> functions;
  // Symbols can share one long name, which must not multiply the file.
  uint64_t name_bytes_left = 16 * file.bytes().size();
  for (const elf::Symbol& symbol : symbols_of(file)) {
    Function& function = functions.emplace_back();
    if (symbol.type != STT_FUNC || symbol.section == 0) continue;
    if (symbol.name.size() > name_bytes_left) fail("{}: its symbols' names overlap", file.path());
    name_bytes_left -= symbol.name.size();
    const elf::Section& section = file.sections()[symbol.section];
    constexpr uint8_t kCudaEntry = 0x10;
    function = {
        std::string(symbol.name),
        file.machine() == EM_CUDA ? (symbol.other & kCudaEntry) != 0 : symbol.binding != STB_LOCAL,
        symbol.section, symbol.address,
        Cursor(file.stored(section).bytes, symbol.address - section.address).bytes(symbol.size)};
    function.symbol = std::ssize(functions) - 1;
  }
  if (is_theads(file)) describe_thead(file, functions);
  if (file.machine() == EM_CUDA) describe_cuda(file, functions);
  if (file.machine() == EM_AMDGPU) describe_amdgpu(file, functions);
  if (file.machine() == kAscendMachine) describe_ascend(file, functions);
  std::erase_if(functions, [](const Function& function) { return function.name.empty(); });
  return functions;
}

}  // namespace sonde::fatbin
