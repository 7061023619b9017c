// A coretrace file is "Signal <n> pid <p>", then mappings as "<start>-<end> <path>", then for each
// thread "PID <tid> TGID <pid> comm <name>" and frames as "#<n> <pc>".
#include <algorithm>

#include "base/text.h"
#include "stacks/names.h"
#include "stacks/read/text_dump.h"

namespace sonde::stacks {
namespace {

std::optional<Mapping> parse_mapping(std::string_view range, std::string_view path) {
  const size_t dash = range.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const auto begin = parse_hex(range.substr(0, dash));
  const auto end = parse_hex(range.substr(dash + 1));
  if (!begin || !end || *end <= *begin) return std::nullopt;
  const bool deleted = take_deleted_marker(path);
  return Mapping{{*begin, *end}, std::nullopt, kAccessUnknown, deleted, std::string(path)};
}

void add_thread(Process& process, std::string_view text, std::optional<int64_t> crash_tid) {
  Thread& thread = process.threads.emplace_back();
  thread.tid = parse_integer(take_word(text));
  take_word(text);
  process.pid = parse_integer(take_word(text));
  take_word(text);
  thread.name = text;
  // Without a usable id in the first line, the dumping thread comes first.
  thread.crashed = crash_tid > 0 ? thread.tid == crash_tid : process.threads.size() == 1;
  if (thread.crashed) thread.signal = process.signal;
  if (thread.tid == process.pid) process.program = thread.name;
}

bool add_frame(Process& process, std::string_view text, bool is_first, uint32_t index) {
  const std::optional<uint64_t> pc = parse_hex(take_word(text));
  if (!pc || process.threads.empty()) return false;
  Frame& frame = process.threads.back().frames.emplace_back();
  frame.pc = *pc;
  frame.flags = is_first ? record::kInterrupted : 0;
  frame.serial = index;
  return true;
}

void place_frames(Process& process) {
  std::ranges::stable_sort(process.mappings, {}, &Mapping::begin);
  process.add_modules_from_mappings();
  for (Thread& thread : process.threads) {
    for (Frame& frame : thread.frames) frame.module = process.module_at(frame.pc);
  }
}

}  // namespace

void parse_coretrace(const std::string& path, TextDump& dump, Warnings& warnings) {
  std::optional<int64_t> crash_tid;
  for (uint32_t index = 0; index < dump.lines.size(); ++index) {
    TextLine& line = dump.lines[index];
    std::string_view text = trim(line.text);
    const std::optional<int64_t> number = take_frame_number(text);
    const std::string_view word = number ? "" : take_word(text);
    if (equals_ignoring_case(word, "Signal")) {
      const int signal = parse_signal(take_word(text));
      take_word(text);
      crash_tid = parse_integer(take_word(text));
      if (crash_tid) dump.processes.emplace_back();
      if (crash_tid && signal != 0) dump.processes.back().signal = Signal{signal};
    } else if (dump.processes.empty()) {
      continue;
    } else if (number && add_frame(dump.processes.back(), text, *number == 0, index)) {
      line.role = TextLine::Role::frame;
    } else if (number) {
      warnings.add(fmt::format("{}:{}: cannot read this frame", path, line.number));
    } else if (equals_ignoring_case(word, "PID")) {
      line.role = TextLine::Role::thread;
      add_thread(dump.processes.back(), text, crash_tid);
    } else if (std::optional<Mapping> mapping = parse_mapping(word, text)) {
      line.role = TextLine::Role::mapping;
      dump.processes.back().mappings.push_back(std::move(*mapping));
    }
  }
  for (Process& process : dump.processes) place_frames(process);
}

}  // namespace sonde::stacks
