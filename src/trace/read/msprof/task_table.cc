#include "base/csv.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "trace/json_cursor.h"
#include "trace/read/readers.h"

namespace sonde::trace {
namespace {

// The columns differ by chip and release, so all that are not `used` become the event's args.
std::string args_of(const CsvReader& table, const std::vector<std::optional<size_t>>& used) {
  JsonWriter args;
  args.begin_object();
  for (size_t i = 0; i < table.header().size(); ++i) {
    if (table.cell(i).empty() || std::ranges::count(used, i) > 0) continue;
    args.key(table.header()[i]);
    const std::string number = table.number(i);
    is_json_number(number) ? args.raw(number) : args.string(table.cell(i));
  }
  return args.end_object().take();
}

// As 1.73641E+15: too few digits for its microseconds.
bool is_spreadsheets(std::string_view time) {
  const size_t mark = time.find('+');
  return mark != time.npos &&
         parse_number(time.substr(mark + 1)).value_or(0) >= static_cast<double>(mark);
}

}  // namespace

void read_task_table(Input& input, const Source& source, Builder& builder, Kind kind) {
  const std::vector<std::string_view> start_names = {"Task Start Time(us)", "Start Time(us)"};
  CsvReader table(input, start_names);
  const auto start = table.column(start_names);
  const auto duration = table.column({"Task Duration(us)", "Duration(us)"});
  const auto name = table.column({"Op Name", "Name"});
  const auto type = table.column({"Task Type", "Accelerator Core"});
  const auto device = table.column({"Device_id"});
  const auto stream = table.column({"Stream ID"});
  if (!duration || !name)
    fail("{}: a column for the name or the duration is missing", table.place());
  std::map<std::string, uint32_t> processes;
  std::map<std::pair<uint32_t, std::string>, uint32_t> tracks;
  bool is_rounded = false;
  std::optional<int64_t> previous;
  int64_t repeats = 0;  // The rows that start with the one before, less the others.
  bool is_cut = false;
  while (table.next()) {
    is_cut = table.row().size() + 1 < table.header().size();
    const std::optional<int64_t> time = parse_microseconds(table.number(start));
    const std::optional<int64_t> length = parse_microseconds(table.number(duration));
    if (!time || !length) {
      builder.warnings.add(table.place() +
                           ": left out, since its start or duration is no plain number");
      continue;
    }
    is_rounded |= is_spreadsheets(table.cell(start));
    repeats += std::exchange(previous, time) == time ? 1 : -1;
    const std::string id(table.cell(device).empty() ? "0" : table.number(device));
    if (!processes.contains(id))
      processes[id] =
          builder.add_process({std::to_string(source.number), id,
                               "NPU " + id + (kind == Kind::core ? " counters" : ""), source.rank});
    const std::pair key(processes[id], table.number(stream));
    if (!tracks.contains(key))
      tracks[key] =
          builder.add_track({key.first, key.second, std::string(trim("stream " + key.second))});
    builder.add(tracks[key], {.start = *time,
                              .duration = *length,
                              .args = builder.add_args(args_of(table, {start, duration, name})),
                              .label = builder.label(table.cell(name), table.cell(type), kind)});
  }
  is_rounded |= repeats > 8;
  for (const auto& [id, process] : processes)
    builder.processes[process].usage = is_rounded ? Usage::unknown : Usage::kernels;
  if (is_rounded)
    builder.warnings.add(input.path() +
                         ": its start times were rounded, as by a spreadsheet, so only the "
                         "kernels' durations are used; the original file has the rest");
  if (input.is_damaged() || is_cut)
    builder.warnings.add(table.place() + ": cut off; the rows before are used");
}

}  // namespace sonde::trace
