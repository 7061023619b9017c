#include "stacks/saved_variables.h"

#include "record/reader.h"
#include "record/writer.h"
#include "stacks/values.h"

namespace sonde::stacks {
namespace {

void save_process(const Process& process, record::Writer& out) {
  using record::terminated;
  out.add(record::SavedSnapshot{process.time_ns.value_or(0)},
          {terminated(std::string(base_name(process.source)))});
  for (const auto& [id, scopes] : process.values->scopes) {
    for (uint32_t level = 0; level < scopes.size(); ++level) {
      for (const Variables* list : {&scopes[level].all, &scopes[level].on_line}) {
        for (const Variable& own : *list) {
          out.add(
              record::SavedVariable{id.first, id.second, level, own.declared_line,
                                    own.kind == Variable::argument, list == &scopes[level].on_line,
                                    own.value.has_value(), own.kind == Variable::attribute},
              {terminated(own.name), terminated(own.type), terminated(own.value.value_or(""))});
        }
      }
    }
  }
}

void restore_variable(Cursor cursor, Values& values) {
  constexpr uint32_t kMostLevels = 256;
  const auto raw = cursor.read<record::SavedVariable>();
  if (raw.level >= kMostLevels) return;
  std::vector<Values::Scope>& scopes = values.scopes[{raw.sp, raw.pc}];
  scopes.resize(std::max<size_t>(scopes.size(), raw.level + 1));
  Variable variable{std::string(cursor.string()), std::string(cursor.string()),
                    std::string(cursor.string()),
                    raw.is_attribute != 0  ? Variable::attribute
                    : raw.is_argument != 0 ? Variable::argument
                                           : Variable::local,
                    raw.declared_line};
  if (raw.has_value == 0) variable.value.reset();
  (raw.is_on_line != 0 ? scopes[raw.level].on_line : scopes[raw.level].all)
      .push_back(std::move(variable));
}

}  // namespace

std::string save_variables(const Analysis& analysis) {
  constexpr size_t kMostSaved = 256;
  record::Writer out;
  size_t count = 0;
  for (const auto* list :
       {&analysis.exits, &analysis.failed_threads, &analysis.near_limit, &analysis.processes}) {
    size_t left = kMostSaved;
    for (const Process& process : *list) {
      if (!process.values || process.values->scopes.empty() || process.values->is_saved ||
          left == 0)
        continue;
      save_process(process, out);
      --left;
      ++count;
    }
  }
  return count > 0 ? out.content() : "";
}

void restore_variables(const std::string& path, Bytes content, std::span<Process> processes,
                       Warnings& warnings) {
  std::map<std::pair<std::string_view, int64_t>, Values*> by_snapshot;
  for (const Process& process : processes) {
    if (process.values && !process.values->is_saved)
      by_snapshot[{base_name(process.source), process.time_ns.value_or(0)}] = process.values.get();
  }
  Values* values = nullptr;
  for (const record::Record& record : record::read_records(path, content, warnings)) {
    Cursor cursor(record.payload);
    if (record.type == record::Type::saved_variable && values != nullptr)
      restore_variable(cursor, *values);
    if (record.type != record::Type::saved_snapshot) continue;
    const int64_t time_ns = cursor.read<record::SavedSnapshot>().time_ns;
    const auto found = by_snapshot.find({cursor.string(), time_ns});
    values = found != by_snapshot.end() ? found->second : nullptr;
    if (values == nullptr) continue;
    values->scopes.clear();
    values->is_saved = true;
  }
}

}  // namespace sonde::stacks
