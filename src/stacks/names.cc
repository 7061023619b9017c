#include "stacks/names.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "job/catalogue.h"
#include "stacks/analyze/circumstances.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/device_fault.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

constexpr std::string_view kSignals[] = {
    "",     "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
    "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
    "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};

constexpr std::string_view kX86Registers[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                              "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                              "r12", "r13", "r14", "r15", "rip"};
constexpr std::string_view kArmRegisters[] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc"};

// Near the stack pointer, only the end of the stack makes an access fail.
bool is_stack_overflow(const Process& process, const Thread& thread) {
  const unwind::Machine* machine = unwind::find_machine(process.machine);
  if (machine == nullptr || !unwind::is_known(thread.registers, machine->sp)) return false;
  const uint64_t sp = thread.registers.values[machine->sp];
  const uint64_t address = thread.signal->address;
  const Mapping* stack = mapping_at(process.mappings, sp);
  if (!process.mappings.empty() && (stack == nullptr || (stack->access & kWrite) == 0)) {
    return address - sp + 4096 < (uint64_t{1} << 32) && sp >= 65536;
  }
  // A large frame moves the stack pointer past the end before it is first written to.
  return sp - address <= 4096 || address - sp <= 256;
}

std::string address_text(const Signal& signal) { return fmt::format("{:#x}", signal.address); }

job::Message explain_address(const Process& process, const Signal& signal) {
  constexpr uint64_t kNullRegion = 65536;
  if (signal.address < kNullRegion)
    return {"address.null",
            {{"offset", signal.address == 0 ? "" : std::to_string(signal.address)}}};
  const Mapping* mapping = mapping_at(process.mappings, signal.address);
  if (signal.code == SEGV_MAPERR) return {"address.unmapped"};
  if (mapping == nullptr || mapping->access == kAccessUnknown) return {"address.protected"};
  return {mapping->access == 0        ? "address.guard"
          : signal.access == kExecute ? "address.not-executable"
                                      : "address.read-only",
          {{"file", mapping->path}}};
}

job::Message explain_segv(const Process& process, const Thread& thread) {
  const Signal& signal = *thread.signal;
  if (signal.code == SI_KERNEL) return {"segv.refused"};
  const bool is_jump = signal.access == kExecute ||
                       (!thread.frames.empty() && thread.frames[0].pc == signal.address);
  if (!is_jump && is_stack_overflow(process, thread))
    return {"segv.overflow", {{"size", job::nested(explain_stack_size(process, thread))}}};
  return {
      is_jump                   ? "segv.jump"
      : signal.access == kWrite ? "segv.write"
      : signal.access == kRead  ? "segv.read"
                                : "segv.access",
      {{"address", address_text(signal)}, {"what", job::nested(explain_address(process, signal))}}};
}

job::Message explain_bus(const Process& process, const Signal& signal) {
  if (signal.code == BUS_ADRALN) return {"bus.misaligned", {{"address", address_text(signal)}}};
  if (signal.code == BUS_MCEERR_AR || signal.code == BUS_MCEERR_AO) return {"bus.memory"};
  if (signal.code != BUS_ADRERR) return {};
  const Mapping* mapping = mapping_at(process.mappings, signal.address);
  const std::string file = mapping != nullptr ? mapping->path : "";
  return {file.empty() ? "bus.some-file" : "bus.file",
          {{"address", address_text(signal)}, {"file", file}}};
}

const char* explain_fpe(int code) {
  switch (code) {
    case FPE_INTDIV: return "fpe.integer-division";
    case FPE_INTOVF: return "fpe.integer-overflow";
    case FPE_FLTDIV: return "fpe.division";
    case FPE_FLTOVF: return "fpe.overflow";
    case FPE_FLTUND: return "fpe.underflow";
    case FPE_FLTINV: return "fpe.invalid";
    default: return "";
  }
}

// "job: job.c:7: main: Assertion `n > 0' failed." has its condition between the quotes.
std::string assertion_in(std::string_view words) {
  const size_t start = words.find("Assertion `");
  const size_t end = words.rfind("' failed");
  return start != words.npos && end != words.npos && end > start + 11
             ? shortened(words.substr(start + 11, end - start - 11), 300)
             : "";
}

job::Message explain_abort(const Process& process, const Thread& thread) {
  const Failure none;
  const Failure& failure = process.failure ? *process.failure : none;
  const LastWords* words = failure.words_of(LastWords::libc);
  const std::string said = words != nullptr ? shortened(trim(words->text), 300) : "";
  const std::string condition = words != nullptr ? assertion_in(words->text) : "";
  std::string key(condition.empty() ? abort_reason(thread) : "abort.assertion");
  const Exception* thrown = telling_exception(process);
  if (thrown != nullptr && thrown->language != Exception::cpp) thrown = nullptr;
  if (key.empty()) key = thrown != nullptr ? "abort.handling" : !said.empty() ? "abort.words" : "";
  return {key,
          {{"condition", condition},
           {"words", said},
           {"exception", thrown != nullptr ? exception_text(*thrown) : ""}}};
}

}  // namespace

// The library function that called abort() tells why.
std::string_view abort_reason(const Thread& thread) {
  constexpr std::pair<std::string_view, std::string_view> kCallers[] = {
      {"__assert_fail", "abort.assertion"}, {"__glibcxx_assert_fail", "abort.library-check"},
      {"malloc_printerr", "abort.heap"},    {"__stack_chk_fail", "abort.canary"},
      {"__chk_fail", "abort.fortify"},      {"__cxa_throw", "abort.exception"},
      {"__cxa_rethrow", "abort.exception"}, {"rethrow_exception", "abort.exception"}};
  for (const Frame& frame :
       std::span(thread.frames).first(std::min<size_t>(thread.frames.size(), 12))) {
    for (const Level& level : *frame.levels) {
      for (const auto& [name, key] : kCallers) {
        if (level.function.find(name) != std::string::npos) return key;
      }
    }
  }
  return {};
}

std::string signal_name(int number) {
  if (number < 1 || number >= std::ssize(kSignals)) return fmt::format("signal {}", number);
  return fmt::format("SIG{}", kSignals[number]);
}

int parse_signal(std::string_view text) {
  if (const auto number = parse_integer(text))
    return *number > 0 && *number <= 64 ? static_cast<int>(*number) : 0;
  take_prefix(text, "SIG");
  for (int number = 1; number < std::ssize(kSignals); ++number) {
    if (equals_ignoring_case(text, kSignals[number])) return number;
  }
  return 0;
}

std::string_view signal_meaning(int number) {
  switch (number) {
    case SIGSEGV: return "segmentation fault";
    case SIGBUS: return "bus error";
    case SIGFPE: return "arithmetic error";
    case SIGILL: return "illegal instruction";
    case SIGABRT: return "aborted";
    case SIGTRAP: return "breakpoint or trap";
    case SIGKILL: return "killed";
    case SIGTERM: return "asked to end";
    case SIGINT: return "interrupted";
    case SIGQUIT: return "asked to quit";
    case SIGXCPU: return "CPU time limit reached";
    case SIGXFSZ: return "file size limit reached";
    case SIGSYS: return "forbidden system call";
    default: return {};
  }
}

std::string signal_text(int number) {
  const std::string_view meaning = signal_meaning(number);
  return signal_name(number) + (meaning.empty() ? "" : fmt::format(" ({})", meaning));
}

bool is_fault_signal(int number) {
  return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}, number) >
         0;
}

job::Message status_message(int wait_status) {
  if (WIFSIGNALED(wait_status))
    return {"status.signal", {{"signal", signal_name(WTERMSIG(wait_status))}}};
  return {"status.exit", {{"status", int64_t{WEXITSTATUS(wait_status)}}}};
}

job::Message explain_signal(const Process& process, const Thread& thread) {
  if (process.device_fault) return fault_message(*process.device_fault);
  if (!thread.signal) return {};
  const Signal& signal = *thread.signal;
  const bool was_sent = signal.code && *signal.code <= 0;
  if (was_sent && signal.sender != process.pid)
    return {signal.sender == 0 ? "sent.outside" : "sent.process", {{"pid", signal.sender}}};
  if (signal.number == SIGABRT) {
    if (job::Message reason = explain_abort(process, thread); !reason.key.empty()) return reason;
  }
  if (was_sent) return {"sent.itself"};
  if (!signal.code) return {};
  switch (signal.number) {
    case SIGSEGV: return explain_segv(process, thread);
    case SIGBUS: return explain_bus(process, signal);
    case SIGFPE: return {explain_fpe(*signal.code)};
    case SIGILL: return explain_instruction(process);
    default: return {};
  }
}

std::string explanation_text(const Process& process, const Thread& thread) {
  const std::string text = job::capitalized(job::render(explain_signal(process, thread)));
  return text.empty() ? text : text + '.';
}

std::span<const std::string_view> register_names(uint16_t machine) {
  if (machine == EM_X86_64) return kX86Registers;
  if (machine == EM_AARCH64) return kArmRegisters;
  return {};
}

EndNames describe_end(record::End end) {
  using enum record::End;
  switch (end) {
    case complete: return {"complete", ""};
    case no_unwind_info:
      return {"no-unwind-info", "this code has no unwind tables and no frame pointer"};
    case bad_unwind_info: return {"bad-unwind-info", "its unwind table is damaged"};
    case unreadable_stack:
      return {"unreadable-stack", "the stack cannot be read beyond this frame"};
    case bad_return_address:
      return {"bad-return-address", "the return address is not code; the stack may be overwritten"};
    case unknown_register:
      return {"unknown-register", "the caller depends on a register that was not captured"};
    case no_progress:
      return {"no-progress", "the frames form a loop; the stack may be overwritten"};
    case too_deep: return {"too-deep", "the stack is deeper than the limit"};
    case no_answer: return {"no-answer", "the thread's registers could not be read"};
    case cut_by_writer: return {"truncated", "the dump's writer keeps no more frames"};
    default: return {"unknown", ""};
  }
}

}  // namespace sonde::stacks
