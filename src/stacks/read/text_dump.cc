#include "stacks/read/text_dump.h"

#include <algorithm>
#include <csignal>
#include <map>

#include "base/launcher_label.h"
#include "base/text.h"
#include "stacks/read/binary_dump.h"

namespace sonde::stacks {
namespace {

// Where a second frame begins in a line: the device's writer can lose a newline.
size_t glued_frame(std::string_view line) {
  for (size_t at = line.find('#', 1); at != std::string_view::npos; at = line.find('#', at + 1)) {
    std::string_view rest = line.substr(at);
    if (take_frame_number(rest) && (rest.starts_with("0x") || rest.starts_with("(nil)"))) return at;
  }
  return std::string_view::npos;
}

// The lines of each rank stay together, in case a launcher interleaved several dumps.
std::map<std::optional<int64_t>, std::vector<TextLine>> lines_by_rank(std::string_view text) {
  std::map<std::optional<int64_t>, std::vector<TextLine>> ranks;
  uint32_t number = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    std::vector<TextLine>& lines = ranks[take_launcher_labels(line)];
    if (trim(line).starts_with('#')) {
      line = trim(line);
      for (size_t at = 0; (at = glued_frame(line)) != std::string_view::npos;
           line.remove_prefix(at)) {
        lines.push_back({line.substr(0, at), number});
      }
    }
    lines.push_back({line, number});
  }
  return ranks;
}

std::optional<TextDump::Kind> kind_of(const std::vector<TextLine>& lines) {
  for (const TextLine& line : lines) {
    std::string_view text = trim(line.text);
    if (equals_ignoring_case(text, "[stack]")) return TextDump::Kind::stackcore;
    if (equals_ignoring_case(take_word(text), "signal") && parse_integer(take_word(text)) &&
        equals_ignoring_case(take_word(text), "pid")) {
      return TextDump::Kind::coretrace;
    }
  }
  return std::nullopt;
}

// The vendor's handler also writes a dump when the job is cancelled.
void forget_request_to_end(Process& process) {
  const int signal = process.signal ? process.signal->number : 0;
  if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP) return;
  process.signal.reset();
  process.is_live = process.was_terminated = true;
  process.sigterm_ns = process.time_ns.value_or(0);
  for (Thread& thread : process.threads) {
    thread.crashed = false;
    thread.signal.reset();
  }
}

[[noreturn]] void refuse(const std::string& path, std::string_view text) {
  if (path.ends_with(".bin")) {
    fail(
        "{}: a binary dump in a layout that sonde does not know. Convert it to text on the "
        "machine that wrote it, with that release's asc_dumper, as `asys collect -r=stacktrace` "
        "does, and give sonde the stackcore .txt file",
        path);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("{}: this is UTF-16 text; save it as UTF-8", path);
  }
  if (trim(text).empty()) fail("{}: the file is empty", path);
  fail(
      "{}: not a dump: it has no [stack] line (stackcore) and no 'Signal N pid P' line (coretrace)",
      path);
}

}  // namespace

std::optional<int64_t> take_frame_number(std::string_view& line) {
  std::string_view rest = line;
  const std::optional<int64_t> number = take_prefix(rest, "#") ? take_integer(rest) : std::nullopt;
  if (number) line = trim(rest);
  return number;
}

bool starts_text_dump(std::string_view head) {
  return std::ranges::any_of(lines_by_rank(head),
                             [](const auto& entry) { return kind_of(entry.second).has_value(); });
}

TextDump parse_text_dump(const std::string& path, Blob content, Warnings& warnings) {
  if (is_binary_dump(as_text(content.bytes)))
    content = Blob::of(binary_dump_text(path, as_text(content.bytes), warnings));
  if (as_text(content.bytes).find(kNoBreakSpace) != std::string_view::npos)
    content = Blob::of(with_plain_blanks(as_text(content.bytes)));
  TextDump dump{.content = std::move(content)};
  const std::string_view text = as_text(dump.content.bytes);
  if (path.ends_with(".bin") && text.substr(0, 64).find('\0') != std::string_view::npos)
    refuse(path, text);
  for (auto& [rank, lines] : lines_by_rank(text)) {
    TextDump part{.lines = std::move(lines)};
    if (const std::optional<TextDump::Kind> kind = kind_of(part.lines)) {
      dump.kind = *kind;
      (*kind == TextDump::Kind::stackcore ? parse_stackcore : parse_coretrace)(path, part,
                                                                               warnings);
    }
    for (Process& process : part.processes) {
      process.source = path;
      process.rank = rank;
      forget_request_to_end(process);
      for (Thread& thread : process.threads) {
        for (Frame& frame : thread.frames) frame.serial += dump.lines.size();
      }
      dump.processes.push_back(std::move(process));
    }
    dump.lines.insert(dump.lines.end(), part.lines.begin(), part.lines.end());
  }
  if (dump.processes.empty()) refuse(path, text);
  return dump;
}

}  // namespace sonde::stacks
