#include "stacks/json_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/parallel.h"
#include "base/text.h"
#include "stacks/names.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json hex(uint64_t address) { return fmt::format("{:#x}", address); }
Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }
Json unless_zero(int64_t number) { return number == 0 ? Json() : Json(number); }

Json frames_json(const Process& process, const Thread& thread) {
  Json frames = Json::array();
  for (const Frame& frame : thread.frames) {
    for (const Level& level : *frame.levels) {
      Json& item = frames.emplace_back(Json::object());
      item["pc"] = frame.pc == 0 && frame.is_given ? Json() : hex(frame.pc);
      item["module"] = or_null(frame.module >= 0 ? process.modules[frame.module].path : "");
      item["function"] = or_null(level.function);
      item["file"] = or_null(level.file);
      item["line"] = unless_zero(level.line);
      item["column"] = unless_zero(level.column);
      item["inlined"] = &level != &frame.levels->back();
      item["language"] = or_null(level.language);
      if ((frame.flags & record::kSignalReturn) != 0) item["signal_frame"] = true;
      if ((frame.flags & record::kGuessed) != 0) item["guessed"] = true;
      if (frame.omitted > 0 && &level == &frame.levels->front())
        item["omitted_before"] = frame.omitted;
    }
  }
  return frames;
}

Json thread_json(const Process& process, const Thread& thread) {
  Json registers;
  const std::span<const std::string_view> names = register_names(process.machine);
  for (size_t i = 0; i < names.size(); ++i) {
    if (unwind::is_known(thread.registers, i))
      registers[std::string(names[i])] = hex(thread.registers.values[i]);
  }
  return {{"tid", or_null(thread.tid)},
          {"name", or_null(thread.name)},
          {"crashed", thread.crashed},
          {"state", or_null(std::string_view(&thread.state, thread.state != 0 ? 1 : 0))},
          {"wait_channel", or_null(thread.wait_channel)},
          {"end", thread.end == record::End::unknown ? Json() : Json(describe_end(thread.end).key)},
          {"registers", registers},
          {"frames", frames_json(process, thread)}};
}

Json modules_json(const Process& process) {
  Json modules = Json::array();
  for (const Module& module : process.modules) {
    if (!module.is_usable && !module.problem && module.build_id.empty()) continue;
    modules.push_back({{"path", module.path},
                       {"start", hex(module.start)},
                       {"build_id", or_null(module.build_id)},
                       {"problem", or_null(module.problem ? module.problem->reason : "")},
                       {"remedy", or_null(module.problem ? module.problem->remedy : "")}});
  }
  return modules;
}

Json process_json(const Process& process) {
  const std::optional<Signal>& signal = process.signal;
  const Thread* crashed = process.crashed_thread();
  Json threads = Json::array();
  for (const bool first : {true, false}) {
    for (const Thread& thread : process.threads) {
      if (thread.crashed == first) threads.push_back(thread_json(process, thread));
    }
  }
  return {{"host", or_null(process.host)},
          {"pid", or_null(process.pid)},
          {"parent", or_null(process.parent)},
          {"rank", or_null(process.rank)},
          {"inherits_rank", process.inherits_rank},
          {"program", or_null(process.program)},
          {"source", or_null(process.source)},
          {"time", or_null(process.time_ns)},
          {"exit_status", or_null(process.exit_status)},
          {"signal", signal ? Json(signal->number) : Json()},
          {"signal_name", or_null(signal ? signal_name(signal->number) : "")},
          {"fault_address", signal && signal->code > 0 ? hex(signal->address) : Json()},
          {"explanation", or_null(crashed != nullptr ? explain_signal(process, *crashed) : "")},
          {"threads", std::move(threads)},
          {"modules", modules_json(process)}};
}

Json groups_json(const Analysis& analysis) {
  Json groups = Json::array();
  for (const Group& group : analysis.groups) {
    std::vector<int64_t> ranks;
    for (const size_t member : group.members) {
      if (const auto rank = analysis.processes[member].rank) ranks.push_back(*rank);
    }
    const std::optional<Signal>& signal = analysis.processes[group.members[0]].signal;
    groups.push_back({{"count", group.members.size()},
                      {"ranks", or_null(number_set(ranks))},
                      {"signal", signal ? Json(signal->number) : Json()},
                      {"processes", group.members}});
  }
  return groups;
}

Json suspects_json(const Analysis& analysis) {
  Json suspects = Json::array();
  for (const Suspect& suspect : analysis.suspects) {
    const Process& process = analysis.processes[suspect.process];
    suspects.push_back({{"host", or_null(process.host)},
                        {"rank", or_null(process.rank)},
                        {"pid", or_null(process.pid)},
                        {"why", suspect.why}});
  }
  return suspects;
}

}  // namespace

// A tree of all processes at once would take ten times the memory of its text.
std::string json_report(const Analysis& analysis, const std::vector<std::string>& warnings) {
  std::vector<std::string> parts(analysis.processes.size());
  parallel_for(parts.size(),
               [&](size_t i) { parts[i] = dump(process_json(analysis.processes[i])); });
  std::string text = R"({"processes":[)";
  for (std::string& part : parts)
    text.append(&part == parts.data() ? "\n" : ",\n").append(std::exchange(part, {}));
  const Json rest = {{"groups", groups_json(analysis)},
                     {"suspects", suspects_json(analysis)},
                     {"warnings", warnings}};
  text.append("\n],").append(dump(rest), 1) += '\n';
  return text;
}

std::string json_output(const std::string& folder, const std::vector<std::string>& warnings) {
  return dump({{"output", or_null(folder)}, {"warnings", warnings}}) + '\n';
}

}  // namespace sonde::stacks
