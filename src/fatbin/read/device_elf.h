// Device ELF files, of any vendor.
#pragma once

#include "elf/image.h"
#include "fatbin/model.h"

namespace sonde::fatbin {

constexpr uint16_t kAscendMachine = 0x1029;

bool is_host_machine(uint16_t machine);

// How far the file that starts here reaches by its own tables, which may be past `bytes`. It is 0
// if this is no device ELF file.
uint64_t device_elf_size(Bytes bytes);

// Sets the vendor of an unpacked ELF image, and its architecture if it has none yet.
void identify_elf(Image& image);

// "ELF64-x86-64" or "ELF64-alippu".
std::string format_name(const elf::Image& file);

uint32_t flags_of(const elf::Image& file);

// Of .symtab, or else of .dynsym.
std::vector<elf::Symbol> symbols_of(const elf::Image& file);

// In the order of the symbol table. Throws Error at damage.
std::vector<Function> read_functions(const elf::Image& file);

// What each vendor adds. `functions` has one for each symbol, with an empty name unless it is code.
void describe_cuda(const elf::Image& file, std::vector<Function>& functions);
void describe_amdgpu(const elf::Image& file, std::vector<Function>& functions);
void describe_ascend(const elf::Image& file, std::vector<Function>& functions);

std::string cuda_arch(const elf::Image& file);
std::string amdgpu_arch(const elf::Image& file);

// The records of a .ascend.meta section, by name.
std::vector<std::pair<std::string, std::string>> ascend_records(std::string_view section,
                                                                Bytes content);

// "rv32i2p1_m2p0_v1p0"; empty if the file does not say.
std::string riscv_isa(const elf::Image& file);

}  // namespace sonde::fatbin
