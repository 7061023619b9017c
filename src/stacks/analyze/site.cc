#include "stacks/analyze/site.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stacks/values.h"
#include "symbols/demangle.h"

namespace sonde::stacks {
namespace {

using job::Owner;

constexpr size_t kLongestFunction = 80;

std::string without_templates(std::string_view name) {
  if (name.starts_with('<') || name.find("operator") != std::string_view::npos)
    return std::string(name);
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) plain += c;
    depth -= c == '>' && depth > 0 ? 1 : 0;
  }
  // A template's name has its result's type in front.
  return name.ends_with('>') ? plain.substr(plain.rfind(' ') + 1) : plain;
}

std::string function_name(const Process& process, const Frame& frame, const Level& level) {
  if (level.function.empty()) return level.language == "python" ? "" : frame_key(process, frame);
  std::string_view name = level.function;
  take_prefix(name, "(anonymous namespace)::");
  return shortened(without_templates(symbols::without_parameters(name)), kLongestFunction);
}

// "queue.get", from get in .../queue.py.
std::string python_name(const Level& level) {
  std::string_view path = level.file;
  if (!path.ends_with(".py")) return level.function;
  path.remove_suffix(path.ends_with("/__init__.py") ? 12 : 3);
  return fmt::format("{}.{}", base_name(path), level.function);
}

// The C library's functions go by internal names, such as __GI___libc_read.
std::string public_name(const std::string& name) {
  for (const std::string_view inner : {"sem_wait", "sem_clockwait", "pthread_mutex_lock"}) {
    if (name.find(inner) != std::string::npos) return std::string(inner);
  }
  std::string_view rest = name;
  while (take_prefix(rest, "_") || take_prefix(rest, "GI_") || take_prefix(rest, "libc_")) {
  }
  return std::string(rest);
}

std::string callee_name(const Process& process, const Thread& thread, Position at) {
  const Frame& caller = thread.frames[at.frame];
  if (at.level > 0) return function_name(process, caller, (*caller.levels)[at.level - 1]);
  if (at.frame == 0) return {};
  const Frame* callee = &thread.frames[at.frame - 1];
  if (callee->levels->back().language == "python") return python_name(callee->levels->back());
  // Between Python and the C library is only the glue of a built-in function.
  const auto glue = std::ranges::find_if_not(
      thread.frames, [&](const Frame& frame) { return is_in_libc(process, frame); });
  if (caller.levels->back().language == "python" && glue != thread.frames.begin())
    callee = &glue[-1];
  const Level& level = callee->levels->back();
  if (level.function.empty())
    return callee->module < 0 ? "" : std::string(base_name(process.modules[callee->module].path));
  const std::string name = function_name(process, *callee, level);
  return is_in_libc(process, *callee) ? public_name(name) : name;
}

// Libraries that are installed in odd places look like the user's, but seldom have lines.
int merit_of(const Process& process, const Frame& frame, const Level& level) {
  const Owner owner = owner_of(process, frame, level);
  if (owner == Owner::runtime || level.function == "_start") return 0;
  if (owner == Owner::user && level.line != 0) return 5;
  if (level.function.empty()) return 1;
  const bool is_program =
      frame.module >= 0 && process.modules[frame.module].path == process.program;
  return owner == Owner::user && is_program ? 4 : level.line != 0 ? 3 : 2;
}

}  // namespace

Owner owner_of(const Process& process, const Frame& frame, const Level& level) {
  const Owner binary = frame.module >= 0            ? process.modules[frame.module].owner
                       : level.language == "python" ? Owner::user
                                                    : Owner::package;
  return binary == Owner::runtime || level.file.empty()
             ? binary
             : std::min(binary, job::owner_of_source(level.file));
}

bool is_in_libc(const Process& process, const Frame& frame) {
  constexpr job::Words kNames = "libc.so libc- libpthread [";
  return frame.module >= 0 &&
         !kNames.prefix_of(base_name(process.modules[frame.module].path)).empty();
}

size_t first_frame_of(const Process& process, const Thread& thread, Owner owner) {
  const auto is_it = [&](const Frame& frame) {
    const Level& level = frame.levels->back();
    return owner_of(process, frame, level) >= owner && level.function != "_start" &&
           (owner != Owner::user || merit_of(process, frame, level) >= 4);
  };
  return std::ranges::find_if(thread.frames, is_it) - thread.frames.begin();
}

std::optional<Position> find_position(const Process& process, const Thread& thread, size_t first) {
  constexpr int kBest = 5;
  constexpr size_t kFarthest = 512;
  std::optional<Position> best;
  int best_merit = 0;
  for (size_t i = first; i < std::min(thread.frames.size(), first + kFarthest); ++i) {
    const Levels& levels = *thread.frames[i].levels;
    for (size_t level = 0; level < levels.size(); ++level) {
      const int merit = merit_of(process, thread.frames[i], levels[level]);
      if (merit == kBest) return Position{i, level, true};
      if (merit > best_merit) best = {i, level, merit == kBest - 1};
      best_merit = std::max(best_merit, merit);
    }
  }
  if (best) return best;
  const auto outside = std::ranges::find_if_not(
      thread.frames, [&](const Frame& frame) { return is_in_libc(process, frame); });
  const size_t frame = outside == thread.frames.end() ? 0 : outside - thread.frames.begin();
  if (std::max(frame, first) >= thread.frames.size()) return std::nullopt;
  return Position{std::max(frame, first), thread.frames[std::max(frame, first)].levels->size() - 1};
}

job::Site site_of(const Process& process, const Thread& thread, size_t first) {
  const std::optional<Position> at = find_position(process, thread, first);
  if (!at) return {};
  const Frame& frame = thread.frames[at->frame];
  const Level& level = (*frame.levels)[at->level];
  job::Site site{function_name(process, frame, level), level.file, level.line,
                 callee_name(process, thread, *at), at->is_users};
  if (const Values::Scope* scope = scope_of(process, frame, at->level)) {
    for (const Variable& variable : scope->on_line)
      site.values.push_back({variable.name, variable.type, variable.value});
  }
  return site;
}

std::string place_text(const job::Site& site) {
  std::string text = site.function;
  if (site.line != 0) text += fmt::format(" at {}:{}", base_name(site.file), site.line);
  if (site.callee.empty() || text.empty()) return site.callee + text;
  return fmt::format("{}, called from {}", site.callee, text);
}

std::string frame_key(const Process& process, const Frame& frame) {
  const Level& level = frame.levels->front();
  if (!level.function.empty())
    return fmt::format("{} {}:{}", level.function, base_name(level.file), level.line);
  if (frame.module < 0) return "?";
  const Module& module = process.modules[frame.module];
  return fmt::format("{}+{:#x}", base_name(module.path), frame.pc - module.start);
}

}  // namespace sonde::stacks
