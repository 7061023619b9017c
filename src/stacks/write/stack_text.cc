#include "stacks/write/stack_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "stacks/analyze/site.h"
#include "stacks/names.h"
#include "stacks/values.h"
#include "symbols/demangle.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

constexpr size_t kLongestCycle = 32;
constexpr size_t kLinesAtEachEnd = 48;
constexpr size_t kLongestName = 240;
constexpr size_t kLargestSource = size_t{64} << 20;

struct Cycle {
  size_t length = 1;
  size_t repeats = 0;  // After the first time.
};

bool is_same(const Frame& a, const Frame& b) {
  const Level& one = a.levels->front();
  const Level& other = b.levels->front();
  return a.pc == b.pc && one.line == other.line && one.function == other.function;
}

// The cycle at the start of `frames` that covers most of them.
Cycle find_cycle(std::span<const Frame> frames) {
  Cycle best;
  for (size_t length = 1; length <= std::min(kLongestCycle, frames.size() / 3); ++length) {
    size_t end = length;
    while (end < frames.size() && frames[end].omitted == 0 &&
           is_same(frames[end], frames[end - length]))
      ++end;
    const size_t repeats = end / length - 1;
    if (repeats >= 2 && (repeats + 1) * length > (best.repeats + 1) * best.length)
      best = {length, repeats};
  }
  return best;
}

std::string variable_text(const Variable& variable, const TextOptions& options) {
  constexpr size_t kLongestShown = 100;
  const std::string value = variable.value.value_or("<optimized out>");
  return printable(variable.name + " = " +
                   (options.everything ? value : shortened(value, kLongestShown)));
}

std::string line_variables_text(const Values::Scope* scope, const TextOptions& options) {
  constexpr size_t kMostOnLine = 8;
  std::string text;
  for (size_t i = 0; scope != nullptr && i < std::min(scope->on_line.size(), kMostOnLine); ++i)
    text += "    " + variable_text(scope->on_line[i], options) + '\n';
  return text;
}

class StackPrinter {
 public:
  StackPrinter(const Process& process, bool has_failed, const TextOptions& options)
      : process_(process), has_failed_(has_failed), options_(options) {}

  std::vector<std::string> print(std::span<const Frame> frames) {
    while (!frames.empty()) {
      const Cycle cycle = options_.everything ? Cycle{} : find_cycle(frames);
      if (frames[0].omitted > 0) {
        remark(fmt::format("{} not recorded", counted(frames[0].omitted, "frame")));
        number_ += frames[0].omitted;
      }
      const size_t first = number_;
      for (const Frame& frame : frames.first(cycle.length)) add(frame);
      if (cycle.repeats > 0) {
        remark(fmt::format("recursion: {} repeated {} more times",
                           number_ - first == 1 ? "the frame above is"
                                                : fmt::format("#{} to #{} are", first, number_ - 1),
                           cycle.repeats));
        number_ += (number_ - first) * cycle.repeats;
      }
      frames = frames.subspan(cycle.length * (cycle.repeats + 1));
    }
    return std::move(lines_);
  }

 private:
  void remark(const std::string& text) {
    lines_.push_back("       " + options_.style.faint("... " + text));
  }

  void add(const Frame& frame) {
    const Style& style = options_.style;
    for (const Level& level : *frame.levels) {
      std::string line = fmt::format("  {:<5}", fmt::format("#{} ", number_++));
      line += (frame.flags & record::kSignalReturn) != 0
                  ? "<signal handler called>"
                  : level_text(process_, frame, level, style);
      if (&level != &frame.levels->back()) line += style.faint(" (inlined)");
      if ((frame.flags & record::kGuessed) != 0)
        line += style.faint(" (found without unwind tables)");
      lines_.push_back(std::move(line));
      add_variables(frame, level);
    }
  }

  // Those of the user's frames in the thread that has failed, or in any with --all.
  void add_variables(const Frame& frame, const Level& level) {
    constexpr size_t kMostInFrame = 12;
    constexpr size_t kMostFramesShown = 5;
    const Values::Scope* scope = scope_of(process_, frame, &level - frame.levels->data());
    if (scope == nullptr || scope->all.empty() ||
        owner_of(process_, frame, level) != job::Owner::user ||
        (!options_.everything && (!has_failed_ || ++with_variables_ > kMostFramesShown)))
      return;
    size_t shown = 0;
    for (const Variable& variable : scope->all) {
      if (is_noise(variable, level) && !options_.everything) continue;
      if (++shown <= kMostInFrame || options_.everything)
        lines_.push_back("         " + variable_text(variable, options_));
    }
    if (shown > kMostInFrame && !options_.everything)
      lines_.push_back("         " + options_.style.left_out(shown - kMostInFrame));
  }

  const Process& process_;
  bool has_failed_;
  const TextOptions& options_;
  std::vector<std::string> lines_;
  size_t number_ = 0;
  size_t with_variables_ = 0;
};

std::string excerpt(std::string_view content, const Level& level, const Style& style) {
  constexpr uint32_t kContext = 2;
  constexpr size_t kWidest = 160;
  const std::vector<std::string_view> lines = split_lines(content);
  if (level.line > lines.size()) return {};
  std::string text;
  const size_t last = std::min<size_t>(level.line + kContext, lines.size());
  for (size_t number = std::max(level.line, kContext + 1) - kContext; number <= last; ++number) {
    std::string line = shortened(lines[number - 1], kWidest);
    std::ranges::replace(line, '\t', ' ');
    const bool is_it = number == level.line;
    text += fmt::format("  {} {:>5} | {}\n", is_it ? style.alarm(">") : " ", number,
                        is_it ? style.strong(line) : printable(line));
    const bool is_ascii = std::ranges::all_of(line, [](char c) { return c >= ' ' && c < 127; });
    if (is_it && is_ascii && level.column > 0 && level.column <= line.size()) {
      text += fmt::format("          | {:{}}{}\n", "", level.column - 1, style.alarm("^"));
    }
  }
  return text;
}

// Without its parameters and folders.
Level abridged(Level level) {
  constexpr size_t kLongest = 70;
  level.function = shortened(symbols::without_parameters(level.function), kLongest);
  level.file = std::string(base_name(level.file));
  return level;
}

std::string level_source(const Process& process, const Frame& frame, const Level& level,
                         const TextOptions& options) {
  for (const std::string& path : {options.sysroot + level.file, level.file}) {
    const std::optional<std::string> content = try_read_file(path, kLargestSource);
    std::string text = content ? excerpt(*content, level, options.style) : "";
    if (text.empty()) continue;
    const char* note = !is_newer_than(path, code_time_ns(process, frame)) ? ""
                       : frame.is_given ? " (changed since the job started)"
                                        : " (changed since the build)";
    return fmt::format("  {}{}\n{}",
                       options.style.place(fmt::format("{}:{}", level.file, level.line)), note,
                       text);
  }
  return {};
}

}  // namespace

std::string level_text(const Process& process, const Frame& frame, const Level& level,
                       const Style& style) {
  std::string text =
      style.strong(level.function.empty() ? "??" : shortened(level.function, kLongestName));
  if (!level.file.empty()) {
    text += " at " + style.place(level.line == 0 ? level.file
                                                 : fmt::format("{}:{}", level.file, level.line));
  }
  if (level.line != 0) return text;
  if (frame.module < 0) {
    return text + style.faint(frame.is_given ? " (the dump has no address for it)"
                                             : fmt::format(" at {:#x}", frame.pc));
  }
  const Module& module = process.modules[frame.module];
  if (frame.is_given) return text + style.faint(" in " + module.path);
  return text + style.faint(fmt::format(" in {}+{:#x}", base_name(module.path),
                                        frame.pc - module.bias.value_or(module.start)));
}

std::string stack_text(const Process& process, const Thread& thread, const TextOptions& options) {
  std::vector<std::string> lines =
      StackPrinter(process, thread.crashed || process.is_aside, options).print(thread.frames);
  if (!options.everything && lines.size() > 3 * kLinesAtEachEnd) {
    const size_t hidden = lines.size() - 2 * kLinesAtEachEnd;
    lines.erase(lines.begin() + kLinesAtEachEnd + 1, lines.end() - kLinesAtEachEnd);
    lines[kLinesAtEachEnd] = "       " + options.style.left_out(hidden, "lines");
  }
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  if (const std::string_view why = describe_end(thread.end).text; !why.empty()) {
    text += options.style.faint(
                fmt::format("       ... {}: {}", lines.empty() ? "no stack" : "cut off", why)) +
            '\n';
  }
  return text;
}

std::string source_text(const Process& process, const Thread& thread, const TextOptions& options) {
  constexpr size_t kDeepestTried = 64;
  // A fault inside a system header is better shown where the user's code called it.
  for (const bool system_too : {false, true}) {
    for (const Frame& frame :
         std::span(thread.frames).first(std::min(thread.frames.size(), kDeepestTried))) {
      // A dump's own words must not make sonde show the files that they name.
      const Level& first = frame.levels->front();
      if (frame.is_given && !(first.language == "python" && first.file.ends_with(".py"))) continue;
      for (const Level& level : *frame.levels) {
        if (level.line == 0 || (owner_of(process, frame, level) != job::Owner::user) != system_too)
          continue;
        std::string text = level_source(process, frame, level, options);
        if (!text.empty())
          return text + line_variables_text(scope_of(process, frame, &level - frame.levels->data()),
                                            options);
      }
    }
  }
  return {};
}

std::string short_stack_text(const Process& process, const Thread& thread,
                             const TextOptions& options) {
  constexpr size_t kMostCallers = 6;
  const std::optional<Position> at = find_position(process, thread);
  if (!at) return {};
  std::vector<std::string> lines;
  size_t number = 0;
  size_t callers = 0;
  for (size_t i = 0; i < thread.frames.size(); ++i) {
    const Frame& frame = thread.frames[i];
    number += frame.omitted;
    for (const Level& level : *frame.levels) {
      const bool is_own = owner_of(process, frame, level) >=
                          (at->is_users ? job::Owner::user : job::Owner::package);
      const bool is_callee = i + 1 == at->frame && &level == &frame.levels->back();
      const bool is_fault = number == 0 && thread.crashed && !is_in_libc(process, frame);
      const bool is_caller = i >= at->frame && is_own && level.function != "_start" &&
                             (i == at->frame || !is_same(frame, thread.frames[i - 1]));
      if (is_callee || is_fault || (is_caller && ++callers <= kMostCallers)) {
        lines.push_back(fmt::format("  {:<5}{}\n", fmt::format("#{} ", number),
                                    level_text(process, frame, abridged(level), options.style)));
      }
      ++number;
    }
  }
  return std::accumulate(lines.begin(), lines.end(), std::string()) +
         source_text(process, thread, options);
}

std::string registers_text(const Process& process, const Thread& thread) {
  std::string text;
  const std::span<const std::string_view> names = register_names(process.machine);
  for (size_t i = 0, shown = 0; i < names.size(); ++i) {
    if (!unwind::is_known(thread.registers, i)) continue;
    text += fmt::format("  {:<3} {:#018x}", names[i], thread.registers.values[i]);
    if (++shown % 4 == 0) text += '\n';
  }
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

}  // namespace sonde::stacks
