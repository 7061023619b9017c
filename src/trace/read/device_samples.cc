#include <bit>

#include "base/csv.h"
#include "base/text.h"
#include "trace/read/readers.h"

namespace sonde::trace {

void read_device_samples(Input& input, const Source& source, Builder& builder) {
  CsvReader table(input, {"time_ns"});
  const auto time = table.column({"time_ns"}), host = table.column({"host"}),
             device = table.column({"device"}), name = table.column({"name"}),
             health = table.column({"health"});
  if (!health) fail("{}: the column 'health' is missing", table.place());
  std::map<std::string, uint32_t> processes;
  std::map<std::pair<uint32_t, size_t>, uint32_t> tracks;
  while (table.next()) {
    // The last row of a running job may be half written.
    if (table.row().size() < table.header().size()) continue;
    const std::optional<int64_t> start = parse_integer(table.number(time));
    if (!start || *start < 0 || *start > kLatest) {
      builder.warnings.add(input.path() + ": rows whose time is no plain number are left out");
      continue;
    }
    const std::string id(table.cell(device));
    if (!processes.contains(id)) {
      processes[id] =
          builder.add_process({fmt::format("samples {}", source.number),
                               id,
                               fmt::format("{} on {}", table.cell(name), table.cell(host)),
                               {},
                               true});
    }
    for (size_t column = 0; column < table.header().size(); ++column) {
      const std::optional<double> value = parse_number(table.number(column));
      const std::string& title = table.header()[column];
      if (!value || column == time || column == device || column == host || column == name)
        continue;
      const auto [track, is_new] = tracks.try_emplace({processes[id], column});
      if (is_new) track->second = builder.add_track({processes[id], title, title, true});
      builder.add(track->second, {.start = *start,
                                  .value = std::bit_cast<int64_t>(*value),
                                  .label = builder.label(title, "", Kind::counter)});
    }
  }
}

}  // namespace sonde::trace
