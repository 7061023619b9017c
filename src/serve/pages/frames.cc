#include "serve/pages/frames.h"

#include "base/json.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/site.h"
#include "stacks/names.h"
#include "stacks/values.h"

namespace sonde::serve {
namespace {

using stacks::Frame;
using stacks::Level;
using stacks::Process;
using stacks::Thread;

// Those of the frame's own line come first.
Json variables_json(const stacks::Values::Scope* scope, const Level& level) {
  Json list = Json::array();
  const auto add = [&](const stacks::Variable& variable, bool is_on_line) {
    list.push_back({{"name", variable.name},
                    {"type", variable.type},
                    {"value", variable.value ? Json(*variable.value) : Json()},
                    {"is_argument", variable.kind == stacks::Variable::argument},
                    {"on_line", is_on_line}});
  };
  if (scope == nullptr) return list;
  for (const stacks::Variable& variable : scope->on_line) add(variable, true);
  for (const stacks::Variable& variable : scope->all) {
    if (!stacks::is_noise(variable, level) &&
        std::ranges::count(scope->on_line, variable.name, &stacks::Variable::name) == 0)
      add(variable, false);
  }
  return list;
}

// The number of each counts the frames that were not recorded, as the terminal's does.
Json frames_json(const Process& process, const Thread& thread) {
  Json frames = Json::array();
  size_t number = 0;
  for (const Frame& frame : thread.frames) {
    number += frame.omitted;
    for (const Level& level : *frame.levels) {
      Json& row = frames.emplace_back(frame_json(process, frame, level));
      row["number"] = number++;
      row["variables"] =
          variables_json(scope_of(process, frame, &level - frame.levels->data()), level);
    }
  }
  return frames;
}

void add_tracebacks(const Process& process, Json& threads) {
  constexpr const char* kLinks[] = {"uncaught", "handled", "cause"};
  for (size_t i = 0; process.failure && i < process.failure->exceptions.size(); ++i) {
    const stacks::Exception& exception = process.failure->exceptions[i];
    if (exception.traceback.frames.empty()) continue;
    threads.emplace_back(thread_json(process, exception.traceback))
        .update({{"exception", stacks::exception_text(exception)},
                 {"link", kLinks[exception.link % std::size(kLinks)]}});
  }
}

}  // namespace

Json frame_json(const Process& process, const Frame& frame, const Level& level) {
  const stacks::Module* module = frame.module >= 0 ? &process.modules[frame.module] : nullptr;
  const uint64_t base = module != nullptr ? module->bias.value_or(module->start) : 0;
  const char* note = (frame.flags & record::kSignalReturn) != 0 ? "signal"
                     : (frame.flags & record::kGuessed) != 0    ? "guessed"
                     : &level != &frame.levels->back()          ? "inlined"
                                                                : "";
  return {{"function", or_null(level.function)},
          {"file", or_null(level.file)},
          {"line", unless_zero(level.line)},
          {"module", or_null(module != nullptr ? module->path : "")},
          {"offset", frame.is_given ? Json() : hex(frame.pc - base)},
          {"own", owner_of(process, frame, level) == job::Owner::user},
          {"note", or_null(note)}};
}

Json thread_json(const Process& process, const Thread& thread) {
  return {{"tid", or_null(thread.tid)},
          {"name", or_null(thread.name)},
          {"crashed", thread.crashed},
          {"holds_gil", thread.detail.holds_gil != 0},
          {"wait_channel", or_null(thread.wait_channel)},
          {"cut_off", or_null(stacks::describe_end(thread.end).text)},
          {"frames", frames_json(process, thread)}};
}

Json process_json(const Process& process) {
  return {{"rank", or_null(process.rank)},   {"is_helper", process.inherits_rank},
          {"host", or_null(process.host)},   {"pid", or_null(process.pid)},
          {"program", process.short_name()}, {"why_no_stacks", or_null(process.why_no_stacks)},
          {"threads", Json::array()}};
}

// Where an exception ends a Python program, its own stack is only the interpreter's.
Json process_json(const Process& process, const Thread* telling) {
  constexpr size_t kMostThreads = 256;
  Json json = process_json(process);
  Json& threads = json["threads"];
  add_tracebacks(process, threads);
  if (!threads.empty() && (process.failure->reason == record::Reason::uncaught_exception ||
                           process.failure->reason == record::Reason::thread_failed))
    return json;
  size_t count = 0;
  for (const bool is_first : {true, false}) {
    for (const Thread& thread : process.threads) {
      if ((&thread == telling) == is_first && ++count <= kMostThreads)
        threads.push_back(thread_json(process, thread));
    }
  }
  json["more_threads"] = count - std::min(count, kMostThreads);
  return json;
}

}  // namespace sonde::serve
