#include "trace/write/dump.h"

#include <bit>

#include "base/csv.h"
#include "base/table.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

void write_if_full(std::string& out, const Write& write) {
  if (out.size() < size_t{1} << 18) return;
  write(out);
  out.clear();
}

// Processes and tracks are numbered anew, since those of several ranks may have the same ids.
std::string metadata(const Catalog& catalog) {
  std::string out;
  for (size_t i = 0; i < catalog.processes.size(); ++i) {
    const Process& p = catalog.processes[i];
    out += fmt::format(
        R"(,{}{{"ph":"M","name":"process_name","pid":{},"args":{{"name":{},"own name":{},"own pid":{},"own rank":{},"own group":{}}}}})",
        '\n', i + 1, json_text(p.title()), json_text(p.name), json_text(p.pid), Cell(p.rank).json(),
        json_text(p.group));
  }
  for (size_t i = 0; i < catalog.tracks.size(); ++i) {
    const Track& t = catalog.tracks[i];
    out += fmt::format(
        R"(,{}{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{},"own name":{},"own tid":{}{}}}}})",
        '\n', t.process + 1, catalog.processes.size() + i + 1, json_text(t.title()),
        json_text(t.name), json_text(t.tid), t.is_counter ? R"(,"own counter":true)" : "");
  }
  return out.erase(0, 1);
}

void append_flow(const Store& store, uint64_t i, const std::string& place, std::string& out) {
  const std::span<const Link> linked = store.linked(i);
  // A link shared by very many events is not a launch, and following it would take quadratic time.
  if (linked.size() < 2 || linked.size() > 10'000) return;
  const std::optional<uint64_t> call = store.launcher(linked);
  if (!call) return;
  out += fmt::format(R"(,{}{{"ph":"{}","cat":"sonde","name":"launch","bp":"e","id":"{:#x}",{}}})",
                     '\n', *call == i ? 's' : 'f', store.link(i), place);
}

void append_event(const Store& store, uint64_t i, std::string& out) {
  const Catalog& catalog = store.catalog();
  const Label& label = store.label(i);
  const int64_t value = store.value(i);
  const std::string place = fmt::format(R"("pid":{},"tid":{},"ts":{})", store.track(i).process + 1,
                                        catalog.processes.size() + store.place(i).track + 1,
                                        microseconds_text(store.start(i) - catalog.start));
  append_json_string(out += ",\n{\"name\":", label.name);
  if (label.kind == Kind::counter) {
    out +=
        fmt::format(R"(,"ph":"C",{},"args":{{"value":{}}}}})", place, std::bit_cast<double>(value));
    return;
  }
  append_json_string(out += ",\"cat\":", label.category);
  out += label.kind == Kind::instant ? fmt::format(R"(,"ph":"i","s":"t",{})", place)
                                     : fmt::format(R"(,"ph":"X",{},"dur":{},"kind":"{}")", place,
                                                   microseconds_text(store.duration(i)),
                                                   kKindNames[static_cast<int>(label.kind)]);
  if (value >= 0)
    out += label.kind == Kind::api ? ",\"tdur\":" + microseconds_text(value)
                                   : fmt::format(",\"bytes\":{}", value);
  if (store.link(i) != 0)
    out += fmt::format(R"(,"link":"{}")", static_cast<int64_t>(store.link(i)));
  if (store.state(i) != State::done)
    out += fmt::format(R"(,"state":"{}")", kStateNames[static_cast<int>(store.state(i))]);
  if (const std::string args = store.args(i); args.size() > 2) out += ",\"args\":" + args;
  out += '}';
  if (store.link(i) != 0) append_flow(store, i, place, out);
}

}  // namespace

// Times are from the trace's start, so that they stay exact in a reader that uses doubles.
void dump_json(const Store& store, const Selection& selection, const Write& write) {
  std::string out =
      fmt::format(R"({{"displayTimeUnit":"ns","baseTimeNanoseconds":{},"traceEvents":[{})",
                  store.catalog().start, metadata(store.catalog()));
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    if (selection.has(store, i)) append_event(store, i, out);
    write_if_full(out, write);
  }
  write(out + "\n]}\n");
}

void dump_kernels(const Store& store, const std::function<bool(uint64_t)>& is_chosen,
                  const Write& write) {
  std::string out = "name,rank,device,stream,start_ns,duration_ns,launch_ns,state,args\n";
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    if (store.label(i).kind != Kind::kernel || !is_chosen(i)) continue;
    const Process& device = store.catalog().processes[store.track(i).process];
    const std::optional<uint64_t> call = store.launcher(store.linked(i));
    out += fmt::format("{},{},{},{},{},{},{},{},{}\n", csv_field(store.label(i).name),
                       device.rank ? std::to_string(*device.rank) : "",
                       csv_field(device.name.empty() ? device.pid : device.name),
                       csv_field(store.track(i).tid), store.start(i),
                       store.state(i) == State::done ? std::to_string(store.duration(i)) : "",
                       call ? std::to_string(store.start(*call)) : "",
                       kStateNames[static_cast<int>(store.state(i))], csv_field(store.args(i)));
    write_if_full(out, write);
  }
  write(out);
}

}  // namespace sonde::trace
