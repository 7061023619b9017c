#include "stacks/resolve/variables.h"

#include "stacks/analyze/site.h"
#include "stacks/failure.h"
#include "stacks/resolve/statement.h"
#include "stacks/values.h"

namespace sonde::stacks {
namespace {

class VariableReader {
 public:
  explicit VariableReader(Resolver& resolver) : resolver_(resolver) {}

  void read(Process& process) {
    for (const Thread& thread : process.threads) {
      read_native(process, thread);
      mark_python_line(process, thread.python_frames);
    }
    for (const Exception& exception :
         process.failure ? process.failure->exceptions : no_exceptions_)
      mark_python_line(process, exception.traceback.frames);
    process.values->states = {};
    process.values->memory = {};
  }

 private:
  const Statement& statement_of(const Level& level) {
    constexpr size_t kLargestSource = size_t{16} << 20;
    const auto [entry, is_new] = statements_.try_emplace({level.file, level.line});
    for (const std::string& path : {resolver_.paths().sysroot + level.file, level.file}) {
      const std::optional<std::string> source =
          is_new ? try_read_file(path, kLargestSource) : std::nullopt;
      if (source) return entry->second = parse_statement(*source, level.line, level.language);
    }
    return entry->second;
  }

  // Its scopes are empty if it has no variables to read.
  dwarf::Frame view_of(Process& process, const Frame& frame) {
    const auto state = process.values->states.find(id_of(frame));
    if (state == process.values->states.end() || frame.module < 0 ||
        frame.levels->back().file.empty())
      return {};
    Module& module = process.modules[frame.module];
    ModuleFile* file = module.is_usable && !module.problem
                           ? resolver_.find_file(module, process.machine)
                           : nullptr;
    if (file == nullptr || !module.bias) return {};
    // Without a build-id, the file may be another build with the same layout.
    if (file->image() != nullptr && !module.build_id.empty())
      process.values->memory.add_constants(*file->image(), *module.bias);
    dwarf::Frame view{&process.values->memory,
                      unwind::find_machine(process.machine),
                      state->second.registers,
                      as_bytes(state->second.vectors),
                      frame.is_exact(),
                      state->second.cfa,
                      *module.bias};
    view.scopes = file->symbolizer().scopes_at(view.pc());
    if (view.scopes.size() != frame.levels->size()) view.scopes.clear();
    return view;
  }

  void read_native(Process& process, const Thread& thread) {
    std::vector<dwarf::Frame> views;
    for (const Frame& frame : thread.frames) views.push_back(view_of(process, frame));
    for (size_t i = 0; i + 1 < views.size(); ++i) {
      if (!views[i + 1].scopes.empty() && thread.frames[i + 1].sp == views[i].cfa)
        views[i].caller = &views[i + 1];
    }
    const std::optional<Position> at = find_position(process, thread);
    for (size_t i = 0; i < views.size(); ++i) {
      if (views[i].scopes.empty() || process.values->scopes.contains(id_of(thread.frames[i])))
        continue;
      std::vector<Values::Scope> scopes;
      for (size_t level = 0; level < views[i].scopes.size(); ++level)
        scopes.push_back({symbols::variables_of(views[i], level)});
      if (at && at->frame == i)
        mark_native_line(views[i], at->level, (*thread.frames[i].levels)[at->level],
                         scopes[at->level]);
      process.values->scopes[id_of(thread.frames[i])] = std::move(scopes);
    }
  }

  static void add_once(Variable variable, Values::Scope& scope) {
    if (std::ranges::count(scope.on_line, variable.name, &Variable::name) == 0)
      scope.on_line.push_back(std::move(variable));
  }

  // What the statement itself declares has no value yet, unless that is in the head of a loop.
  void mark_native_line(const dwarf::Frame& view, size_t level, const Level& place,
                        Values::Scope& scope) {
    const Statement& statement = statement_of(place);
    for (const std::string& name : statement.names) {
      std::optional<Variable> variable = symbols::variable_named(view, level, name);
      if (variable && (variable->declared_line < place.line || statement.is_loop))
        add_once(std::move(*variable), scope);
    }
  }

  void mark_python_line(Process& process, const std::vector<Frame>& frames) {
    const auto frame = std::ranges::find_if(frames, [](const Frame& own) {
      return job::owner_of_source(own.levels->back().file) == job::Owner::user;
    });
    const auto scopes = frame != frames.end() ? process.values->scopes.find(id_of(*frame))
                                              : process.values->scopes.end();
    if (scopes == process.values->scopes.end() || process.values->is_saved ||
        !frame->levels->back().file.ends_with(".py"))
      return;
    Values::Scope& scope = scopes->second[0];
    // A frame that has caught an exception stands at one line in its traceback, and at another now.
    scope.on_line.clear();
    for (const std::string& name : statement_of(frame->levels->back()).names) {
      auto variable = std::ranges::find(
          scope.all, name.substr(0, name.find('.', name.find('.') + 1)), &Variable::name);
      if (variable == scope.all.end())
        variable = std::ranges::find(scope.all, name.substr(0, name.find('.')), &Variable::name);
      if (variable != scope.all.end() && !shows_only_type(*variable)) add_once(*variable, scope);
    }
  }

  Resolver& resolver_;
  std::map<std::pair<std::string, uint32_t>, Statement> statements_;
  const std::vector<Exception> no_exceptions_;
};

}  // namespace

void read_variables(std::span<Process> processes, Resolver& resolver) {
  VariableReader reader(resolver);
  for (Process& process : processes) {
    if (process.values) reader.read(process);
  }
}

}  // namespace sonde::stacks
