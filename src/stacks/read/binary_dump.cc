#include "stacks/read/binary_dump.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace sonde::stacks {
namespace {

using namespace std::string_view_literals;

// The older form has a fixed size, which the text of /proc's files follows.
namespace fixed_form {

constexpr auto kMagic = "\x23\xac\x01\0"sv;
constexpr size_t kProcessAt = 1032, kThreadsAt = 1584, kMostThreads = 1024, kTextAt = 8431152;

struct Process {
  char task[256];
  int32_t pid, tid, signal;
};

struct Thread {
  int32_t tid;
  char name[16];
  int32_t last_frame;
  char frames[32][256];  // Lines of text.
};

}  // namespace fixed_form

// The newer form has no magic number, and a header whose size varies with machine and release. That
// header ends with a table of sections, of which the stack is the first.
namespace sectioned_form {

constexpr auto kFirstSection = "\1[stack]\0"sv;
constexpr size_t kSections = 10, kLargestHeader = 16 << 10;

struct Process {
  int32_t pid, tid, signal;
};

struct Section {
  uint8_t is_used;
  char title[32];
  uint32_t offset, count, entry_size, size, kind;
  uint64_t origin;
};

struct Frame {
  uint64_t mapping;
  uint32_t number;
  int32_t tid;
  uint64_t pc, relative_pc, sp, fp, base;
  char module[512];
  char symbol[128];
  uint64_t symbol_offset;
};

}  // namespace sectioned_form

template <typename Structure>
std::optional<Structure> structure_at(std::string_view content, uint64_t offset) {
  if (offset > content.size() || content.size() - offset < sizeof(Structure)) return std::nullopt;
  Structure structure;
  std::memcpy(&structure, content.data() + offset, sizeof structure);
  return structure;
}

// Up to its first line's end, so that no name adds lines.
template <size_t N>
std::string_view line_in(const char (&field)[N]) {
  const std::string_view text(field, N);
  return text.substr(0, text.find_first_of("\0\n"sv));
}

std::string process_section(const auto& process, std::string_view task) {
  return fmt::format(
      "[process]\ncrash task:{}\ncrash pid:{}\ncrash tid:{}\ncrash reason: signal {}\n\n[stack]\n",
      task.empty() ? "unknown" : task, process.pid, process.tid, process.signal);
}

std::optional<size_t> find_section_table(std::string_view content) {
  using namespace sectioned_form;
  const size_t table = content.substr(0, kLargestHeader).find(kFirstSection);
  const std::optional<Section> stack = structure_at<Section>(content, table);
  if (!stack || table < sizeof(Process) || stack->offset != table + kSections * sizeof(Section))
    return std::nullopt;
  return table;
}

class Converter {
 public:
  Converter(const std::string& path, std::string_view content, Warnings& warnings)
      : path_(path), content_(content), warnings_(warnings) {}

  std::string of_fixed_form() {
    using namespace fixed_form;
    const std::optional<Process> process = structure_at<Process>(content_, kProcessAt);
    if (!process) fail("{}: this binary dump is cut off before its first thread", path_);
    std::string text = process_section(*process, line_in(process->task));
    for (size_t i = 0; i < kMostThreads; ++i) {
      const auto thread = structure_at<Thread>(content_, kThreadsAt + i * sizeof(Thread));
      if (!thread || thread->tid == 0) break;
      text += fmt::format("Thread {} ({}, {})\n", i + 1, thread->tid, line_in(thread->name));
      for (int32_t n = 0; n <= thread->last_frame && n < std::ssize(thread->frames); ++n)
        text.append(line_in(thread->frames[n])) += '\n';
      text += '\n';
    }
    return text.append(part(kTextAt, content_.size() - std::min(kTextAt, content_.size())));
  }

  std::string of_sectioned_form(size_t table) {
    using namespace sectioned_form;
    const Section stack = structure_at<Section>(content_, table).value_or(Section());
    if (stack.entry_size != sizeof(Frame)) {
      fail(
          "{}: this binary dump's frames have {} bytes, and sonde knows only those of {}. Convert "
          "it "
          "to text with the asc_dumper of the CANN release that wrote it",
          path_, stack.entry_size, sizeof(Frame));
    }
    std::string rest;
    for (size_t i = 1; i < kSections; ++i) {
      const auto section = structure_at<Section>(content_, table + i * sizeof(Section));
      if (!section || section->is_used == 0) break;
      rest +=
          fmt::format("\n{}\n{}", line_in(section->title), part(section->offset, section->size));
    }
    return process_section(structure_at<Process>(content_, 0).value_or(Process()), name_in(rest)) +
           frame_lines(part(stack.offset, stack.size)) + rest;
  }

 private:
  // As much of it as there is.
  std::string_view part(uint64_t offset, uint64_t size) {
    if (offset + size > content_.size() && !std::exchange(is_cut_, true))
      warnings_.add(fmt::format("{}: it is cut off at byte {}", path_, content_.size()));
    return content_.substr(std::min<uint64_t>(offset, content_.size()), size);
  }

  // From the copy of /proc/PID/status, since the header's own is at no fixed place.
  static std::string_view name_in(std::string_view text) {
    constexpr std::string_view kKey = "\nName:\t";
    const size_t start = text.find(kKey);
    if (start == std::string_view::npos) return "";
    text.remove_prefix(start + kKey.size());
    return text.substr(0, text.find('\n'));
  }

  static std::string frame_lines(std::string_view frames) {
    using sectioned_form::Frame;
    std::string text;
    std::optional<int32_t> tid;
    size_t threads = 0;
    for (size_t at = 0; const auto frame = structure_at<Frame>(frames, at); at += sizeof(Frame)) {
      if (std::exchange(tid, frame->tid) != frame->tid) {
        text += threads++ > 0 ? "\n" : "";
        text += fmt::format("Thread {} ({})\n", threads, frame->tid);
      }
      const std::string_view symbol = line_in(frame->symbol);
      text +=
          fmt::format("#{:02} {:#018x} {:#018x} {}{}\n", frame->number, frame->pc, frame->base,
                      line_in(frame->module), symbol.empty() ? "" : fmt::format(" ({})", symbol));
    }
    return text;
  }

  const std::string& path_;
  std::string_view content_;
  Warnings& warnings_;
  bool is_cut_ = false;
};

}  // namespace

bool is_binary_dump(std::string_view head) {
  return head.starts_with(fixed_form::kMagic) || find_section_table(head);
}

std::string binary_dump_text(const std::string& path, std::string_view content,
                             Warnings& warnings) {
  Converter converter(path, content, warnings);
  const std::optional<size_t> table = find_section_table(content);
  return table ? converter.of_sectioned_form(*table) : converter.of_fixed_form();
}

}  // namespace sonde::stacks
