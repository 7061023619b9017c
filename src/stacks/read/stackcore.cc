#include <elf.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "stacks/names.h"
#include "stacks/read/stackcore_frame.h"
#include "stacks/read/text_dump.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

// The writers stop at these depths without a word.
constexpr size_t kHostDepth = 32;
constexpr size_t kDeviceDepth = 20;

// A row of GDB's table: start, end, size, offset, in newer versions permissions, and the path.
std::optional<Mapping> parse_gdb_mapping(std::string_view text) {
  const auto begin = parse_hex(take_word(text));
  const auto end = parse_hex(take_word(text));
  const auto size = parse_hex(take_word(text));
  const auto offset = parse_hex(take_word(text));
  if (!begin || !end || !size || !offset || *end <= *begin) return std::nullopt;
  if (std::string_view rest = text; take_word(rest).size() == 4 && !text.starts_with('/'))
    text = rest;
  const bool deleted = take_deleted_marker(text);
  return Mapping{{*begin, *end}, offset, kAccessUnknown, deleted, std::string(text)};
}

// Reads one process's lines.
class ProcessParser {
 public:
  ProcessParser(const std::string& path, Warnings& warnings) : path_(path), warnings_(warnings) {}

  bool has_stack() const { return has_stack_; }

  void open_section(std::string_view title) {
    section_ = Section::other;
    if (equals_ignoring_case(title, "[stack]")) section_ = Section::stack;
    if (equals_ignoring_case(title, "[maps]")) section_ = Section::maps;
    if (take_prefix(title, "[process]") || take_prefix(title, "[process info]"))
      section_ = Section::header;
    has_stack_ |= section_ == Section::stack;
  }

  void read(TextLine& line, uint32_t index) {
    const std::string_view text = trim(line.text);
    if (section_ == Section::header) read_header(text);
    if (section_ == Section::stack) read_stack(text, line, index);
    if (section_ != Section::maps) return;
    if (MapsLine row; parse_maps_line(text, row)) {
      process_.mappings.push_back(to_mapping(row));
    } else if (std::optional<Mapping> mapping = parse_gdb_mapping(text)) {
      process_.mappings.push_back(std::move(*mapping));
    }
  }

  Process finish() {
    close_thread();
    if (!has_thread_lines_) read_device_name();
    std::ranges::stable_sort(process_.mappings, {}, &Mapping::begin);
    place_frames();
    mark_crash();
    return std::move(process_);
  }

 private:
  enum class Section : uint8_t { other, header, stack, maps };

  void read_header(std::string_view text) {
    const auto field = [&](std::string_view name) {
      if (!take_prefix(text, name)) return false;
      text = trim(text.substr(text.find(':') + 1));
      return true;
    };
    if (field("crash reason")) {
      take_prefix(text, "signal");
      if (const int number = parse_signal(take_word(text))) process_.signal = Signal{number};
    } else if (field("crash pid")) {
      process_.pid = parse_integer(text);
    } else if (field("crash tid")) {
      crash_tid_ = parse_integer(text);
    } else if (field("crash task")) {
      if (text != "unknown") process_.program = text;
    } else if (field("kernel version")) {
      if (take_word(text) == "Linux") process_.host = take_word(text);
    } else {
      read_registers(text, crash_registers_);
    }
  }

  // Cells of "name value" or "name = value".
  void read_registers(std::string_view text, record::Registers& registers) {
    while (!text.empty()) {
      std::string_view name = take_word(text);
      take_prefix(text, "=");
      const std::optional<uint64_t> value = parse_hex(take_word(text));
      if (name == "fp") name = "x29";
      // The writer puts the pc in the cell of x16.
      if (!value || name == "x16") continue;
      for (const uint16_t machine : {EM_X86_64, EM_AARCH64}) {
        const auto names = register_names(machine);
        const size_t number = std::ranges::find(names, name) - names.begin();
        if (number == names.size()) continue;
        process_.machine = machine;
        unwind::set(registers, number, *value);
      }
    }
  }

  void read_stack(std::string_view text, TextLine& line, uint32_t index) {
    if (const std::optional<int64_t> number = take_frame_number(text)) {
      if (process_.threads.empty()) process_.threads.emplace_back();
      line.role = TextLine::Role::frame;
      ++depth_;
      if (!add_frame(parse_frame_text(text), *number == 0, index)) {
        warnings_.add(fmt::format("{}:{}: cannot read this frame", path_, line.number));
      }
    } else if (take_prefix(text, "Thread ") || take_prefix(text, "Thread\t")) {
      line.role = TextLine::Role::thread;
      add_thread(text);
    } else if (!process_.threads.empty() && text.starts_with("invalid ")) {
      process_.threads.back().end = record::End::no_answer;
    } else if (!process_.threads.empty() && depth_ <= 1) {
      read_registers(text, process_.threads.back().registers);
    }
  }

  // "1 (902, worker)", "1 (902)" or "1".
  void add_thread(std::string_view text) {
    close_thread();
    has_thread_lines_ = true;
    Thread& thread = process_.threads.emplace_back();
    take_word(text);
    if (!take_prefix(text, "(")) return;
    thread.tid = take_integer(text);
    if (take_prefix(text, ",") && text.ends_with(')'))
      thread.name = trim(text.substr(0, text.size() - 1));
    if (thread.name == "unknown") thread.name.clear();
  }

  void close_thread() {
    if (depth_ == (has_thread_lines_ ? kHostDepth : kDeviceDepth)) {
      process_.threads.back().end = record::End::cut_by_writer;
    }
    depth_ = 0;
  }

  bool add_frame(FrameText text, bool is_first, uint32_t index) {
    using Form = FrameText::Form;
    std::vector<Frame>& frames = process_.threads.back().frames;
    if (text.form == Form::caller && !frames.empty() && frames.back().is_given) {
      --depth_;
      given_->push_back(std::move(text.level));
      return true;
    }
    // Further down, "Ignore" is mostly an inline level, which the lookup finds again.
    if (text.form == Form::damaged || (text.form == Form::ignored && !is_first)) {
      return text.form != Form::damaged;
    }
    Frame& frame = frames.emplace_back();
    frame.pc = text.pc;
    frame.flags = is_first ? record::kInterrupted : 0;
    frame.serial = index;
    frame.symbol = text.symbol;
    frame.is_given = text.form != Form::raw;
    if (frame.is_given) frame.levels = given_ = std::make_shared<Levels>(1, std::move(text.level));
    if (!text.module.empty()) frame.module = name_module(text);
    return true;
  }

  int32_t name_module(const FrameText& text) {
    const auto [found, is_new] = numbers_.try_emplace({text.base, text.module}, named_.size());
    if (is_new) {
      named_.push_back(
          {.path = std::string(text.module), .start = text.base, .deleted = text.deleted});
    }
    return found->second;
  }

  // The maps know better than a frame line: its base is off where a gap splits a module, and its
  // path may be the loader's.
  void place_frames() {
    process_.add_modules_from_mappings();
    const auto mapped_count = static_cast<int32_t>(process_.modules.size());
    for (Thread& thread : process_.threads) {
      for (Frame& frame : thread.frames) {
        const int32_t mapped = frame.is_given ? -1 : process_.module_at(frame.pc);
        if (mapped >= 0 && process_.modules[mapped].mappings[0].offset == 0) {
          if (frame.module >= 0) process_.modules[mapped].alias = named_[frame.module].path;
          frame.module = mapped;
        } else if (frame.module >= 0) {
          frame.module += mapped_count;
        }
      }
    }
    std::ranges::move(named_, std::back_inserter(process_.modules));
  }

  // The device's files are named stackcore.<program>.<pid>.<signal>.<seconds>.
  void read_device_name() {
    const std::string_view name = base_name(path_);
    const std::vector<std::string_view> parts = split(name, '.');
    if (parts.size() < 5 || parts[0] != "stackcore") return;
    const auto pid = parse_integer(parts.end()[-3]);
    const int signal = parse_signal(parts.end()[-2]);
    const auto seconds = parse_integer(parts.back());
    if (!pid || signal == 0 || !seconds || *seconds < 0 || *seconds > INT64_MAX / 1'000'000'000)
      return;
    process_.program = std::string_view(parts[1].begin(), parts.end()[-4].end());
    process_.pid = pid;
    process_.signal = Signal{signal};
    process_.time_ns = *seconds * 1'000'000'000;
  }

  void mark_crash() {
    // The vendor's signal 35 only asks for the stacks.
    if (process_.signal && process_.signal->number == 35) {
      process_.signal.reset();
      return;
    }
    for (Thread& thread : process_.threads) {
      if (process_.program.empty() && thread.tid && thread.tid == process_.pid)
        process_.program = thread.name;
      thread.crashed =
          thread.tid && crash_tid_ ? thread.tid == crash_tid_ : process_.threads.size() == 1;
      if (!thread.crashed) continue;
      thread.signal = process_.signal;
      if (crash_registers_.known != 0) thread.registers = crash_registers_;
    }
  }

  const std::string& path_;
  Warnings& warnings_;
  Process process_;
  Section section_ = Section::other;
  bool has_stack_ = false;
  bool has_thread_lines_ = false;
  size_t depth_ = 0;
  std::optional<int64_t> crash_tid_;
  record::Registers crash_registers_;
  std::shared_ptr<Levels> given_;
  std::vector<Module> named_;
  std::map<std::pair<uint64_t, std::string_view>, int32_t> numbers_;
};

bool starts_dump(std::string_view title) {
  return equals_ignoring_case(title, "[process]") ||
         equals_ignoring_case(title, "[process info]") || equals_ignoring_case(title, "[stack]");
}

}  // namespace

void parse_stackcore(const std::string& path, TextDump& dump, Warnings& warnings) {
  std::optional<ProcessParser> parser(std::in_place, path, warnings);
  for (uint32_t index = 0; index < dump.lines.size(); ++index) {
    const std::string_view text = trim(dump.lines[index].text);
    if (!text.starts_with('[')) {
      parser->read(dump.lines[index], index);
      continue;
    }
    if (parser->has_stack() && starts_dump(text)) {
      dump.processes.push_back(parser->finish());
      parser.emplace(path, warnings);
    }
    parser->open_section(text);
    if (equals_ignoring_case(text, "[stack]")) dump.lines[index].role = TextLine::Role::thread;
  }
  if (parser->has_stack()) dump.processes.push_back(parser->finish());
}

}  // namespace sonde::stacks
