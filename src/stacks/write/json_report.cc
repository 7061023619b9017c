#include "stacks/write/json_report.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/parallel.h"
#include "base/text.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/site.h"
#include "stacks/names.h"
#include "stacks/values.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

Json variables_json(const Values::Scope* scope) {
  Json list = Json::array();
  for (size_t i = 0; scope != nullptr && i < scope->all.size(); ++i) {
    const Variable& variable = scope->all[i];
    if (variable.kind == Variable::attribute) continue;
    list.push_back({{"name", variable.name},
                    {"type", variable.type},
                    {"value", variable.value ? Json(*variable.value) : Json()},
                    {"is_argument", variable.kind == Variable::argument}});
  }
  return list;
}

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
      item["variables"] = variables_json(scope_of(process, frame, &level - frame.levels->data()));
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
          {"activity", or_null(activity_name(activity_of(process, thread)))},
          {"holds_gil", process.python ? Json(thread.detail.holds_gil != 0) : Json()},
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

Json route_json(const Process& process) {
  if (process.was_terminated && process.marks_signal_frames) return "agent";
  if (!process.observation || !process.why_no_stacks.empty()) return {};
  return process.observation->route == record::Route::ptrace ? "ptrace" : "agent";
}

Json exceptions_json(const Process& process) {
  constexpr const char* kLinks[] = {"uncaught", "handled", "cause"};
  Json list = Json::array();
  for (size_t i = 0; process.failure && i < process.failure->exceptions.size(); ++i) {
    const Exception& exception = process.failure->exceptions[i];
    list.push_back({{"language", exception.language == Exception::cpp ? "c++" : "python"},
                    {"type", exception.type},
                    {"message", or_null(exception.message)},
                    {"link", kLinks[exception.link % std::size(kLinks)]},
                    {"frames", frames_json(process, exception.traceback)}});
  }
  return list;
}

// The stack of its failing exit stands in for a process's own.
Json process_json(const Process& process, const Process* exit) {
  const Process& failed = exit != nullptr && !process.has_crashed() ? *exit : process;
  const std::optional<Signal>& signal = process.signal;
  const Thread* crashed = process.crashed_thread();
  Json threads = Json::array();
  for (const bool first : {true, false}) {
    for (const Thread& thread : process.threads) {
      if (thread.crashed == first) threads.push_back(thread_json(process, thread));
    }
  }
  if (&failed == exit) {
    Thread thread = exit->threads[0];
    if (exit->failure->reason == record::Reason::uncaught_exception)
      thread.frames = telling_thread(*exit).frames;
    threads.insert(threads.begin(), thread_json(*exit, thread));
    threads[0]["at_exit"] = true;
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
          {"explanation", or_null(crashed != nullptr ? explanation_text(process, *crashed) : "")},
          {"exceptions", exceptions_json(failed)},
          {"route", route_json(process)},
          {"why_no_stacks", or_null(process.why_no_stacks)},
          {"threads", std::move(threads)},
          {"modules", modules_json(process.threads.empty() ? failed : process)}};
}

template <typename Members>
Json ranks_json(const Analysis& analysis, const Members& members) {
  std::vector<int64_t> ranks;
  for (const size_t member : members) {
    if (const auto rank = analysis.members[member].rank) ranks.push_back(*rank);
  }
  return or_null(number_set(ranks));
}

Json ranks_json(const Analysis& analysis, const Group& group) {
  std::vector<int64_t> ranks;
  for (const size_t member : group.members) {
    if (const auto rank = analysis.processes[member].rank) ranks.push_back(*rank);
  }
  return or_null(number_set(ranks));
}

Json place_json(const Analysis& analysis, const Place& place) {
  Json processes = Json::array();
  for (const size_t member : place.members) processes.push_back(analysis.members[member].lead);
  const Member& first = analysis.members[place.members[0]];
  return {{"count", place.members.size()},
          {"ranks", ranks_json(analysis, place.members)},
          {"signal", nullptr},
          {"place", place_text(first.site)},
          {"wait", or_null(first.wait.call)},
          {"activity", or_null(activity_name(place.activity))},
          {"processes", std::move(processes)}};
}

// A flat list, since stacks are deeper than parsers let documents nest.
Json tree_json(const Analysis& analysis) {
  Json nodes = Json::array();
  for (const TreeNode& node : analysis.tree) {
    const bool is_root = node.level == nullptr;
    const Level level = is_root ? Level{} : *node.level;
    const bool has_module = !is_root && node.frame->module >= 0;
    nodes.push_back(
        {{"parent", is_root ? Json() : Json(node.parent)},
         {"function", or_null(level.function)},
         {"file", or_null(level.file)},
         {"line", unless_zero(level.line)},
         {"module", or_null(has_module ? node.process->modules[node.frame->module].path : "")},
         {"ranks", ranks_json(analysis, node.members)},
         {"count", node.members.size()},
         {"threads", node.threads}});
  }
  return nodes;
}

Json groups_json(const Analysis& analysis) {
  Json groups = Json::array();
  for (const Group& group : analysis.groups) {
    const std::optional<Signal>& signal = analysis.processes[group.members[0]].signal;
    groups.push_back({{"count", group.members.size()},
                      {"ranks", ranks_json(analysis, group)},
                      {"signal", signal ? Json(signal->number) : Json()},
                      {"processes", group.members}});
  }
  for (const Place& place : analysis.places) groups.push_back(place_json(analysis, place));
  return groups;
}

Json suspects_json(const Suspects& suspects) {
  Json list = Json::array();
  for (const auto& [subject, why] : suspects.list) {
    list.push_back({{"host", or_null(subject.host)},
                    {"rank", subject.ranks.empty() ? Json() : Json(subject.ranks.first())},
                    {"pid", or_null(subject.pid)},
                    {"why", why}});
  }
  return list;
}

}  // namespace

// A tree of all processes at once would take ten times the memory of its text.
std::string json_report(const Analysis& analysis, const Suspects& suspects,
                        const std::vector<std::string>& warnings) {
  std::vector<std::string> parts(analysis.processes.size());
  std::map<std::string_view, const Process*> exits;
  for (const Process& exit : analysis.exits) {
    if (exit.exit_status != 0) exits[exit.source] = &exit;
  }
  parallel_for(parts.size(), [&](size_t i) {
    const auto exit = exits.find(analysis.processes[i].exit_source);
    parts[i] =
        dump(process_json(analysis.processes[i], exit != exits.end() ? exit->second : nullptr));
  });
  JsonWriter out;
  out.begin_object().key("processes").begin_array();
  for (std::string& part : parts) out.new_line().raw(std::exchange(part, {}));
  out.new_line().end_array();
  out.key("groups").value(groups_json(analysis)).key("suspects").value(suspects_json(suspects));
  out.key("notes").value(suspects.notes).key("tree").value(tree_json(analysis));
  return out.key("warnings").value(warnings).end_object().take() + '\n';
}

Json overview_json(const Analysis& analysis) {
  constexpr size_t kMostCrashes = 20;
  Json crashes = Json::array();
  for (const Group& group : analysis.groups) {
    const Process& process = analysis.processes[group.members[0]];
    if (crashes.size() == kMostCrashes || process.crashed_thread() == nullptr) continue;
    crashes.push_back(
        {{"signal", or_null(process.signal ? signal_name(process.signal->number) : "")},
         {"ranks", ranks_json(analysis, group)},
         {"frames", frames_json(process, *process.crashed_thread())}});
  }
  return {{"crashes", crashes}, {"tree", tree_json(analysis)}};
}

std::string json_output(const std::string& folder, const std::vector<std::string>& warnings) {
  return dump({{"output", or_null(folder)}, {"warnings", warnings}}) + '\n';
}

}  // namespace sonde::stacks
