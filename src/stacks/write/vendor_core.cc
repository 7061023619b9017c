#include "stacks/write/vendor_core.h"

#include "base/system.h"
#include "base/text.h"
#include "stacks/names.h"
#include "stacks/read/core/core_file.h"

namespace sonde::stacks {
namespace {

std::string registers_text(const Core& core, const Frame& frame, std::string_view indent) {
  const bool is_x86 = core.process.machine == EM_X86_64;
  const auto fp = core.frame_pointers.find(frame.sp);
  return fmt::format("{0}{1} = {2}    {3} = {4:#x}\n{0}{5} = {6:#x}\n", indent,
                     is_x86 ? "rbp" : "fp",
                     fp == core.frame_pointers.end() ? "?" : fmt::format("{:#x}", fp->second),
                     is_x86 ? "rsp" : "sp", frame.sp, is_x86 ? "rip" : "pc", frame.pc);
}

// What follows the address on each of a frame's lines.
std::vector<std::string> frame_texts(const Process& process, const Frame& frame, bool symbols) {
  const Module* module = frame.module >= 0 ? &process.modules[frame.module] : nullptr;
  if (module == nullptr) return {""};
  if (!symbols || frame.levels->back().function.empty()) {
    return {fmt::format(" {:#018x} {}", module->start, module->path)};
  }
  std::vector<std::string> texts;
  for (const Level& level : *frame.levels) {
    texts.push_back(level.line != 0
                        ? fmt::format(" in {} () at {}:{}", level.function, level.file, level.line)
                        : fmt::format(" in {} () from {}", level.function, module->path));
  }
  return texts;
}

std::string stack_text(const Core& core, const Thread& thread, const VendorCore& request) {
  std::string text;
  if (request.registers == 1 && !thread.frames.empty()) {
    text += registers_text(core, thread.frames[0], " ");
  }
  size_t number = 0;
  for (const Frame& frame : thread.frames) {
    for (const std::string& rest : frame_texts(core.process, frame, request.symbols)) {
      text += fmt::format("#{:02} {:#018x}{}\n", number++, frame.pc, printable(rest));
      if (request.registers == 2) text += registers_text(core, frame, "    ");
    }
  }
  return text;
}

std::string stackcore_text(const Core& core, const VendorCore& request) {
  const Process& process = core.process;
  std::string text =
      fmt::format("[process]\ncrash reason: {}\ncrash pid: {}\ncrash tid: {}\n\n[stack]\n",
                  process.signal ? signal_name(process.signal->number) : "none", *process.pid,
                  process.crashed_thread() != nullptr ? *process.crashed_thread()->tid : 0);
  for (size_t number = process.threads.size(); number > 0; --number) {
    const Thread& thread = process.threads[number - 1];
    text +=
        fmt::format("Thread {} ({})\n{}\n", number, *thread.tid, stack_text(core, thread, request));
  }
  text += "[maps]\n    Start Addr           End Addr       Size     Offset objfile\n";
  for (const Mapping& file : core.files) {
    text += fmt::format("{:#12x} {:#18x} {:#10x} {:#10x} {}{}\n", file.begin, file.end, file.size(),
                        *file.offset, printable(file.path), file.deleted ? " (deleted)" : "");
  }
  return text;
}

}  // namespace

VendorResult write_stackcore(const VendorCore& request, Resolver& resolver, Warnings& warnings) {
  elf::Image::open(request.executable);
  Core core = read_core(*elf::Image::open(request.core),
                        {request.executable, request.registers > 0}, resolver, warnings);
  resolver.resolve(std::array{&core.process});
  report_problems(core.process, warnings);
  const std::string folder = make_vendor_folder(request.output);
  const std::string name = fmt::format("stackcore_{}_{}_{}.txt", base_name(request.executable),
                                       *core.process.pid, wall_clock_ns() / 1'000'000);
  write_atomically(join_path(folder, name), stackcore_text(core, request), 0600);
  return {folder, 1};
}

}  // namespace sonde::stacks
