// rocprofv3 writes one table each for kernels, copies and every API.
#include "base/csv.h"

#include "base/text.h"
#include "trace/read/emitter.h"

namespace sonde::trace {

void read_rocprof_table(Input& input, const Source& source, Builder& builder) {
  CsvReader table(input, {"Start_Timestamp"});
  const auto kernel = table.column({"Kernel_Name"});
  const auto direction = table.column({"Direction"});
  const auto name = kernel ? kernel : direction ? direction : table.column({"Function"});
  const auto start = table.column({"Start_Timestamp"});
  const auto end = table.column({"End_Timestamp"});
  const auto domain = table.column({"Domain"});
  const auto agent = table.column({"Agent_Id", "Destination_Agent_Id"});
  const auto origin = table.column({"Source_Agent_Id"});
  const auto track = table.column({kernel ? "Queue_Id" : "Thread_Id"});
  const auto link = table.column({"Correlation_Id"});
  const auto bytes = table.column({"Bytes", "Size"});
  if (!name || !end || table.column({"Counter_Name"}))
    fail("{}: this table of rocprofv3 has no kernels, copies or calls", table.place());
  Emitter emitter(input.path(), source, builder);
  bool is_rounded = false;
  while (table.next()) {
    const std::optional<int64_t> from = parse_integer(table.number(start));
    const std::optional<int64_t> to = parse_integer(table.number(end));
    is_rounded |= !from && parse_number(table.number(start));
    if (!from || !to) {
      if (!is_rounded)
        builder.warnings.add(table.place() + ": left out, since its times are no plain numbers");
      continue;
    }
    if (table.cell(name).empty() && table.cell(link).empty()) {
      builder.warnings.add(table.place() + ": left out, since it names no kernel, copy or call");
      continue;
    }
    const Kind kind = kernel                                     ? Kind::kernel
                      : direction                                ? Kind::copy
                      : table.cell(domain).starts_with("MARKER") ? Kind::range
                                                                 : Kind::api;
    const std::string id(
        table.cell(direction && table.cell(name).ends_with("TO_HOST") ? origin : agent));
    const std::string device = !is_device_work(kind)     ? ""
                               : id.starts_with("Agent") ? id
                                                         : "Agent " + id;
    emitter.add({kind, table.cell(name), table.cell(domain), *from, *to, "", device,
                 direction ? "copies" : table.cell(track),
                 static_cast<uint64_t>(parse_integer(table.number(link)).value_or(0)),
                 parse_integer(table.number(bytes)).value_or(-1)});
  }
  emitter.finish();
  if (is_rounded)
    fail(
        "{}: its times were rounded, as by a spreadsheet, so no duration is known; use the "
        "original file",
        input.path());
  if (input.is_damaged())
    builder.warnings.add(table.place() + ": cut off; the rows before are used");
}

}  // namespace sonde::trace
