#include "stacks/analyze/circumstances.h"

#include <elf.h>
#include <fmt/core.h>

#include <cerrno>

#include "base/text.h"
#include "stacks/analyze/exceptions.h"

namespace sonde::stacks {
namespace {

constexpr uint64_t kUnlimited = record::Circumstances::kNoLimit;

// The outer frames are still inside the stack, where a huge frame has leapt out of it.
uint64_t mapped_stack_size(const Process& process, const Thread& thread) {
  const auto outermost = std::find_if(thread.frames.rbegin(), thread.frames.rend(),
                                      [](const Frame& frame) { return !frame.is_given; });
  const Mapping* stack = outermost != thread.frames.rend() && thread.end == record::End::complete
                             ? mapping_at(process.mappings, outermost->sp)
                             : nullptr;
  return stack != nullptr ? stack->end - stack->begin : 0;
}

struct InstructionSet {
  const char* name = nullptr;     // Null if it is not recognised.
  const char* feature = nullptr;  // As /proc/cpuinfo calls its base.
};

InstructionSet x86_set(Bytes code) {
  if (code[0] == 0x62) return {"AVX-512", "avx512f"};
  if (code[0] == 0xc4 && (code[1] & 31) == 2 && (code[3] == 0x49 || code[3] == 0x4b))
    return {"AMX", "amx_tile"};
  if (code[0] == 0xc4 && (code[1] & 31) == 3 && code[3] >= 0x5c && code[3] < 0x80)
    return {"FMA4", "fma4"};
  if (code[0] == 0xc4 || code[0] == 0xc5) return {"AVX, AVX2, FMA, BMI", "avx2"};
  return code[0] == 0x8f && (code[1] & 31) >= 8 ? InstructionSet{"XOP", "xop"} : InstructionSet();
}

InstructionSet arm_set(uint32_t word) {
  if ((word >> 25 & 15) == 2) return {"SVE", "sve"};
  if ((word & 0x9e000000) == 0x80000000) return {"SME", "sme"};
  return (word & 0x3f200c00) == 0x38200000 ? InstructionSet{"LSE", "atomics"} : InstructionSet();
}

std::string words_of_failure(const Process& process) {
  std::string text;
  if (const Exception* exception = telling_exception(process))
    text = exception->type + ": " + exception->message;
  if (const LastWords* words = process.failure->words_of(LastWords::fortran)) text += words->text;
  return text;
}

// The number before " bytes"; 0 if there is none.
uint64_t requested_bytes(std::string_view text) {
  text = text.substr(0, text.find(" bytes") == text.npos ? 0 : text.find(" bytes"));
  return std::max<int64_t>(parse_integer(text.substr(text.rfind(' ') + 1)).value_or(0), 0);
}

}  // namespace

job::Message explain_stack_size(const Process& process, const Thread& thread) {
  const Circumstances known = process.failure ? process.failure->circumstances : Circumstances();
  if (thread.tid == process.pid)
    return known.stack_limit == kUnlimited
               ? job::Message()
               : job::Message{"stack.main", {{"size", size_text(known.stack_limit)}}};
  const uint64_t size = mapped_stack_size(process, thread);
  const bool is_openmps = std::ranges::any_of(thread.frames, [&](const Frame& frame) {
    return frame.module >= 0 &&
           !job::kOpenMpLibraries.prefix_of(base_name(process.modules[frame.module].path)).empty();
  });
  if (size == 0) return {};
  // A core does not say what was set.
  const char* key = !is_openmps                        ? "stack.thread"
                    : !known.openmp_stack_size.empty() ? "stack.openmp"
                    : known.host_bytes != 0            ? "stack.openmp-unset"
                                                       : "stack.openmp-unknown";
  return {key, {{"size", size_text(size)}, {"setting", known.openmp_stack_size}}};
}

job::Message explain_instruction(const Process& process) {
  const Circumstances known = process.failure ? process.failure->circumstances : Circumstances();
  const Bytes code = known.instruction;
  const bool is_x86 = process.machine == EM_X86_64;
  const uint32_t word = Cursor(code).u32();
  if (std::ranges::all_of(code, [](uint8_t byte) { return byte == 0; }))
    return {"illegal-instruction"};
  if (is_x86
          ? (word & 0xffff) == 0x0b0f || (word & 0xffff) == 0xb90f || (word & 0xffffff) == 0xb90f67
          : word >> 16 == 0)
    return {"instruction.trap", {{"name", is_x86 ? "ud2" : "udf"}}};
  const InstructionSet set = is_x86 ? x86_set(code) : arm_set(word);
  const bool lacks_it = set.name != nullptr && !known.cpu_features.empty() &&
                        !job::Words(known.cpu_features.c_str()).has(set.feature);
  std::string bytes = is_x86 ? "" : fmt::format("{:#010x}", word);
  for (size_t i = 0; is_x86 && i < 6; ++i)
    bytes += fmt::format("{:02x}{}", code[i], i < 5 ? " " : " ...");
  return {
      lacks_it ? "instruction.lacking" : "instruction.refused",
      {{"bytes", bytes}, {"set", set.name != nullptr ? set.name : ""}, {"cpu", known.cpu_model}}};
}

job::Message explain_lack_of_memory(const Process& process) {
  constexpr std::string_view kSigns[] = {"MemoryError: ", "std::bad_alloc",
                                         "Cannot allocate memory", "can't allocate memory",
                                         "Allocation would exceed"};
  if (!process.failure) return {};
  const Circumstances& known = process.failure->circumstances;
  const std::string words = words_of_failure(process);
  const bool is_limited = known.address_limit != kUnlimited || known.data_limit != kUnlimited;
  const bool has_said_so = !words.starts_with("OutOfMemoryError") &&
                           std::ranges::any_of(kSigns, [&](std::string_view sign) {
                             return words.find(sign) != words.npos;
                           });
  if (known.host_bytes == 0 || !(has_said_so || (known.error == ENOMEM && words.empty())))
    return {};
  const uint64_t wanted = requested_bytes(words);
  const bool is_by_address = known.address_limit <= known.data_limit;
  return {wanted > known.host_bytes ? "memory.absurd"
          : is_limited              ? "memory.ulimit"
                                    : "memory.host",
          {{"wanted", wanted != 0 ? size_text(wanted) : ""},
           {"host", size_text(known.host_bytes)},
           {"option", is_by_address ? "-v" : "-d"},
           {"limit", size_text(std::min(known.address_limit, known.data_limit))},
           {"mapped", is_by_address ? size_text(known.peak_mapped_bytes) : ""}}};
}

job::Message explain_failed_write(const Process& process) {
  constexpr int64_t kLongestAgoNs = 10'000'000'000;
  const Circumstances known = process.failure ? process.failure->circumstances : Circumstances();
  if (known.write_error == 0 ||
      (known.write_failed_ns > 0 &&
       process.time_ns.value_or(0) - known.write_failed_ns > kLongestAgoNs))
    return {};
  return {known.write_error == ENOSPC   ? "disk.full"
          : known.write_error == EDQUOT ? "disk.quota"
                                        : "disk.limit",
          {{"file", known.unwritten_file}}};
}

std::vector<job::Argument> circumstance_arguments(const Process& process) {
  return {{"memory", job::nested(explain_lack_of_memory(process))},
          {"disk", job::nested(explain_failed_write(process))}};
}

}  // namespace sonde::stacks
