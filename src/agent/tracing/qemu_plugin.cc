// Counts each RISC-V core's instructions by class, and the bytes that it moves. QEMU has no model
// of time, so there are no cycles.
//
// -plugin libsonde_qemu.so,out=FILE[,from=ADDRESS] leaves out code below ADDRESS. At the end, FILE
// gets a line for each core with the arguments of sonde_core_ran: "CORE START_NS END_NS COUNTERS".
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "agent/tracing/ring.h"

// The calls of QEMU's plugin API, version 1. Its packages ship no header.
extern "C" {
struct Block;
struct Instruction;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, Block*));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void*), void* user);
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction*, void (*)(unsigned, void*), int flags,
                                            void* user);
void qemu_plugin_register_vcpu_mem_cb(Instruction*, void (*)(unsigned, uint32_t, uint64_t, void*),
                                      int flags, int accesses, void* user);
size_t qemu_plugin_tb_n_insns(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, size_t index);
const void* qemu_plugin_insn_data(const Instruction*);
size_t qemu_plugin_insn_size(const Instruction*);
uint64_t qemu_plugin_insn_vaddr(const Instruction*);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);
}

namespace sonde::tracing {
namespace {

enum Class : uintptr_t { kLeftOut, kScalar, kVector, kVectorMove };
constexpr int kLoadsAndStores = 3;

// Only the core's own thread writes it.
struct alignas(64) Core {
  std::array<uint64_t, 4> instructions;
  uint64_t loaded;
  uint64_t stored;
  int64_t start_ns;
  int64_t end_ns;
  bool is_counting;
};
std::array<Core, 512> cores;
uint64_t first_address = 0;
FILE* out = nullptr;

Class class_of(const Instruction* instruction) {
  if (qemu_plugin_insn_vaddr(instruction) < first_address) return kLeftOut;
  if (qemu_plugin_insn_size(instruction) != 4) return kScalar;
  uint32_t word = 0;
  std::memcpy(&word, qemu_plugin_insn_data(instruction), sizeof word);
  const uint32_t opcode = word & 0x7f;
  const uint32_t function = word >> 12 & 7;
  // Function 7 is vsetvl, which only configures.
  if (opcode == 0x57) return function == 7 ? kScalar : kVector;
  // The other widths are those of floating-point loads and stores.
  const bool is_move = (opcode == 0x07 || opcode == 0x27) && (function == 0 || function >= 5);
  return is_move ? kVectorMove : kScalar;
}

void on_instruction(unsigned number, void* user) {
  Core& core = cores[number % cores.size()];
  const auto kind = reinterpret_cast<uintptr_t>(user);
  ++core.instructions[kind];
  if (core.is_counting == (kind != kLeftOut)) return;
  core.is_counting = kind != kLeftOut;
  (core.start_ns == 0 ? core.start_ns : core.end_ns) = now();
}

// QEMU also calls this for some accesses of instructions that did not ask for it.
void on_access(unsigned number, uint32_t info, uint64_t /*address*/, void* /*user*/) {
  Core& core = cores[number % cores.size()];
  if (core.is_counting)
    (qemu_plugin_mem_is_store(info) ? core.stored : core.loaded) +=
        uint64_t{1} << qemu_plugin_mem_size_shift(info);
}

void on_translation(uint64_t /*id*/, Block* block) {
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    Instruction* instruction = qemu_plugin_tb_get_insn(block, i);
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_instruction, 0,
                                           reinterpret_cast<void*>(class_of(instruction)));
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, 0, kLoadsAndStores, nullptr);
  }
}

void on_exit(uint64_t /*id*/, void* /*user*/) {
  for (const Core& core : cores) {
    const auto [left_out, scalar, vector, moves] = core.instructions;
    if (core.start_ns == 0) continue;
    fprintf(out,
            "%td %" PRId64 " %" PRId64 R"( {"source":"QEMU","core.instructions":%)" PRIu64
            R"(,"mcu.instructions":%)" PRIu64 R"(,"vme_vec.instructions":%)" PRIu64
            R"(,"mte.instructions":%)" PRIu64 R"(,"load.bytes":%)" PRIu64
            R"(,"store.bytes":%)" PRIu64 "}\n",
            &core - cores.data(), core.start_ns, core.is_counting ? now() : core.end_ns,
            scalar + vector + moves, scalar, vector, moves, core.loaded, core.stored);
  }
  fclose(out);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
int qemu_plugin_version = 1;

int qemu_plugin_install(uint64_t id, const void* /*info*/, int count, char** arguments) {
  for (int i = 0; i < count; ++i) {
    const std::string_view argument = arguments[i];
    if (argument.starts_with("out=")) out = fopen(arguments[i] + 4, "we");
    if (argument.starts_with("from=")) first_address = strtoull(arguments[i] + 5, nullptr, 0);
  }
  if (out == nullptr) return fputs("sonde's plugin needs out=FILE, to write to\n", stderr), -1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_exit, nullptr);
  return 0;
}
}
#pragma GCC visibility pop

}  // namespace sonde::tracing
