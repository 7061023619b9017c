#include "fatbin/write/llvm_decoder.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/program.h"
#include "base/text.h"
#include "fatbin/read/device_elf.h"

namespace sonde::fatbin {
namespace {

struct Library {
  void* (*create)(const char*, const char*, const char*, void*, int, void*, void*) = nullptr;
  size_t (*decode)(void*, const uint8_t*, uint64_t, uint64_t, char*, size_t) = nullptr;
  void (*dispose)(void*) = nullptr;
};

void* open_newest() {
  constexpr int kNewest = 30;
  constexpr int kOldest = 13;
  if (const std::string chosen = environment("SONDE_LIBLLVM"); !chosen.empty())
    return dlopen(chosen.c_str(), RTLD_NOW);
  for (int version = kNewest; version >= kOldest; --version) {
    for (const std::string& name :
         {fmt::format("libLLVM.so.{}.1", version), fmt::format("libLLVM-{}.so.1", version),
          fmt::format("libLLVM-{}.so", version)}) {
      if (void* handle = dlopen(name.c_str(), RTLD_NOW)) return handle;
    }
  }
  return dlopen("libLLVM.so", RTLD_NOW);
}

Library load() {
  void* handle = open_newest();
  if (handle == nullptr) return {};
  for (const char* target : {"AMDGPU", "RISCV"}) {
    for (const char* part : {"TargetInfo", "TargetMC", "Disassembler"}) {
      if (void* start = dlsym(handle, fmt::format("LLVMInitialize{}{}", target, part).c_str()))
        reinterpret_cast<void (*)()>(start)();
    }
  }
  return {reinterpret_cast<decltype(Library::create)>(dlsym(handle, "LLVMCreateDisasmCPUFeatures")),
          reinterpret_cast<decltype(Library::decode)>(dlsym(handle, "LLVMDisasmInstruction")),
          reinterpret_cast<decltype(Library::dispose)>(dlsym(handle, "LLVMDisasmDispose"))};
}

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

// Triple, processor and features.
using Target = std::array<std::string, 3>;

std::string riscv_features(const elf::Image& file) {
  const std::string isa = riscv_isa(file);
  if (isa.empty()) return "+m,+a,+f,+d,+c,+v";
  std::string features;
  for (const std::string_view part : split(std::string_view(isa).substr(4), '_')) {
    // Each ends in its version, as "2p1".
    const std::string_view name =
        part.substr(0, part.find_last_not_of("0123456789", part.rfind('p') - 1) + 1);
    if (name != "i") features += fmt::format("{}+{}", features.empty() ? "" : ",", name);
  }
  return features;
}

Target target_of(const Contents& contents) {
  const elf::Image& file = *contents.elf;
  if (file.machine() == EM_RISCV)
    return {file.is_64_bit() ? "riscv64" : "riscv32", "", riscv_features(file)};
  const std::string arch = amdgpu_arch(file);
  const bool is_wide = std::ranges::any_of(contents.functions, [](const Function& function) {
    return std::ranges::count(function.details,
                              std::pair<std::string, std::string>("wavefront_size", "64")) > 0;
  });
  return {"amdgcn-amd-amdhsa", arch.substr(0, arch.find(':')), is_wide ? "+wavefrontsize64" : ""};
}

void* create(const Target& target) {
  return library().create(target[0].c_str(), target[1].c_str(), target[2].c_str(), nullptr, 0,
                          nullptr, nullptr);
}

// The library aborts on a processor that it cannot decode, so a child tries first.
bool is_known(const Target& target) {
  return succeeds_in_child([&] { return create(target) != nullptr; });
}

}  // namespace

LlvmDecoder::LlvmDecoder(const Contents& contents) {
  static std::mutex mutex;
  static std::map<Target, bool> known;
  const std::lock_guard lock(mutex);
  if (library().create == nullptr)
    fail("install libLLVM (Debian: libllvm19), or name it in SONDE_LIBLLVM");
  const Target target = target_of(contents);
  if (!known.contains(target)) known[target] = is_known(target);
  if (!known[target])
    fail("this libLLVM cannot decode {}; install a newer one, or name it in SONDE_LIBLLVM",
         contents.image.arch);
  context_ = {create(target), library().dispose};
}

size_t LlvmDecoder::decode(Bytes code, uint64_t address, std::string& text) const {
  std::array<char, 512> buffer = {};
  const size_t size = library().decode(context_.get(), code.data(), code.size(), address,
                                       buffer.data(), buffer.size());
  text = trim(buffer.data());
  return size;
}

}  // namespace sonde::fatbin
