#include "trace/read/msprof/core_tables.h"

#include <re2/re2.h>

#include "base/csv.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

constexpr size_t kMostCores = 65536;

std::string args_of(const std::string& core, std::string_view kind,
                    const std::map<std::string, std::string>& cells) {
  JsonWriter args;
  args.begin_object().key("core").string(core).key("core kind").string(kind);
  for (const auto& [name, number] : cells) args.key(name).raw(number);
  return args.end_object().take();
}

int64_t time_of(const std::map<std::string, std::string>& cells) {
  int64_t longest = 0;
  for (const auto& [name, number] : cells) {
    if (letters_of(name) == "aictimeus" || letters_of(name) == "aivtimeus")
      longest = std::max(longest, parse_microseconds(number).value_or(0));
  }
  return longest;
}

}  // namespace

bool CoreTables::fits(const Input& input) {
  static const RE2 header(R"((?i)\bblock.id\b|\brated.freq\b)", RE2::Latin1);
  return RE2::PartialMatch(std::string(input.window().substr(0, 4096)), header);
}

void CoreTables::read(Input& input, const Source& source, Warnings& warnings) {
  CsvReader table(input, {"block_id", "Rated Freq"});
  const std::string folder = directory_of(real_path(input.path()));
  Launch& launch =
      launches_.try_emplace(folder, Launch{source, std::string(base_name(folder))}).first->second;
  const auto block = table.column({"block_id"});
  const auto part = table.column({"sub_block_id"});
  if (!block && table.next()) {
    if (const auto name = table.cell(table.column({"Op Name"})); !name.empty()) launch.name = name;
    if (auto id = table.number(table.column({"Device Id"})); !id.empty()) launch.device = id;
    launch.duration = parse_microseconds(table.number(table.column({"Task Duration(us)"})));
  }
  while (block && table.next()) {
    const std::optional<int64_t> number = parse_integer(table.number(block));
    if (!number) {
      warnings.add(table.place() + ": left out, since its block_id is no number");
      continue;
    }
    Cells& cells = launch.cores[{*number, std::string(table.cell(part))}];
    if (launch.cores.size() > kMostCores) fail("{}: more than {} cores", table.place(), kMostCores);
    for (size_t i = 0; i < table.header().size(); ++i) {
      if (i != block && i != part && is_json_number(table.number(i)))
        cells.try_emplace(table.header()[i], table.number(i));
    }
  }
}

// The files have no times of day, so everything starts at 0.
void CoreTables::add_launch(const Launch& launch, Builder& builder) {
  const uint32_t process = builder.add_process({std::to_string(launch.source.number), launch.device,
                                                "NPU " + launch.device, launch.source.rank});
  const uint64_t link = launch.source.scoped(1);
  int64_t longest = 0;
  int64_t number = 0;
  for (const auto& [id, cells] : launch.cores) {
    const auto& [block, part] = id;
    const std::string name(trim(fmt::format("block {} {}", block, part)));
    const std::string kind = part.substr(0, part.find_first_of("0123456789"));
    longest = std::max(longest, time_of(cells));
    builder.add(builder.add_track({process, std::to_string(++number), name}),
                {.duration = time_of(cells),
                 .link = link,
                 .args = builder.add_args(args_of(name, kind, cells)),
                 .label = builder.label(launch.name, "core", Kind::core)});
  }
  builder.add(builder.add_track({process, "0", "stream"}),
              {.duration = launch.duration.value_or(longest),
               .link = link,
               .label = builder.label(launch.name, "kernel", Kind::kernel)});
}

void CoreTables::add_to(Builder& builder) const {
  for (const auto& [folder, launch] : launches_) add_launch(launch, builder);
}

}  // namespace sonde::trace
