#include "trace/write/dump.h"

#include <bit>

#include "base/csv.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

// Processes and tracks are numbered anew, since those of several ranks may have the same ids.
size_t dumped_pid(size_t process) { return process + 1; }
size_t dumped_tid(const Catalog& catalog, size_t track) {
  return catalog.processes.size() + track + 1;
}

// The fields that start with "own" let the Chrome parser restore the original ids and names.
void write_metadata(const Catalog& catalog, JsonWriter& out) {
  for (size_t i = 0; i < catalog.processes.size(); ++i) {
    const Process& process = catalog.processes[i];
    const Json args = {{"name", process.title()},
                       {"own name", process.name},
                       {"own pid", process.pid},
                       {"own rank", or_null(process.rank)},
                       {"own group", process.group}};
    out.new_line().value(
        {{"ph", "M"}, {"name", "process_name"}, {"pid", dumped_pid(i)}, {"args", args}});
  }
  for (size_t i = 0; i < catalog.tracks.size(); ++i) {
    const Track& track = catalog.tracks[i];
    Json args = {{"name", track.title()}, {"own name", track.name}, {"own tid", track.tid}};
    if (track.is_counter) args["own counter"] = true;
    out.new_line().value({{"ph", "M"},
                          {"name", "thread_name"},
                          {"pid", dumped_pid(track.process)},
                          {"tid", dumped_tid(catalog, i)},
                          {"args", args}});
  }
}

void write_position(const Store& store, uint64_t i, JsonWriter& out) {
  const Catalog& catalog = store.catalog();
  const uint32_t track = store.place(i).track;
  out.key("pid").number(dumped_pid(catalog.tracks[track].process));
  out.key("tid").number(dumped_tid(catalog, track));
  out.key("ts").raw(microseconds_text(store.start(i) - catalog.start));
}

void write_flow(const Store& store, uint64_t i, JsonWriter& out) {
  if (store.link(i) == 0) return;
  const std::span<const Link> linked = store.linked(i);
  // A link shared by very many events is not a launch, and following it would take quadratic time.
  if (linked.size() < 2 || linked.size() > 10'000) return;
  const std::optional<uint64_t> call = store.launcher(linked);
  if (!call) return;
  out.new_line().begin_object().key("ph").string(*call == i ? "s" : "f");
  out.key("cat").string("sonde").key("name").string("launch").key("bp").string("e");
  out.key("id").string(fmt::format("{:#x}", store.link(i)));
  write_position(store, i, out);
  out.end_object();
}

void write_counter(const Store& store, uint64_t i, JsonWriter& out) {
  out.new_line().begin_object().key("name").string(store.label(i).name).key("ph").string("C");
  write_position(store, i, out);
  out.key("args").begin_object().key("value").number(std::bit_cast<double>(store.value(i)));
  out.end_object().end_object();
}

void write_optional_fields(const Store& store, uint64_t i, JsonWriter& out) {
  if (const int64_t value = store.value(i); value >= 0)
    store.label(i).kind == Kind::api ? out.key("tdur").raw(microseconds_text(value))
                                     : out.key("bytes").number(value);
  if (store.link(i) != 0)
    out.key("link").string(std::to_string(static_cast<int64_t>(store.link(i))));
  if (store.state(i) != State::done)
    out.key("state").string(kStateNames[static_cast<int>(store.state(i))]);
  if (const std::string args = store.args(i); args.size() > 2) out.key("args").raw(args);
}

void write_event(const Store& store, uint64_t i, JsonWriter& out) {
  const Label& label = store.label(i);
  if (label.kind == Kind::counter) return write_counter(store, i, out);
  out.new_line().begin_object().key("name").string(label.name).key("cat").string(label.category);
  if (label.kind == Kind::instant) {
    write_position(store, i, out.key("ph").string("i").key("s").string("t"));
  } else {
    write_position(store, i, out.key("ph").string("X"));
    out.key("dur").raw(microseconds_text(store.duration(i)));
    out.key("kind").string(kKindNames[static_cast<int>(label.kind)]);
  }
  write_optional_fields(store, i, out);
  out.end_object();
  write_flow(store, i, out);
}

}  // namespace

// Times are from the trace's start, so that they stay exact in a reader that uses doubles.
void dump_json(const Store& store, const Selection& selection, const Write& write) {
  JsonWriter out(write);
  out.begin_object().key("displayTimeUnit").string("ns");
  out.key("baseTimeNanoseconds").number(store.catalog().start);
  write_metadata(store.catalog(), out.key("traceEvents").begin_array());
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    if (selection.has(store, i)) write_event(store, i, out);
  }
  out.new_line().end_array().end_object().finish();
}

void dump_kernels(const Store& store, const std::function<bool(uint64_t)>& is_chosen,
                  const Write& write) {
  constexpr size_t kPartSize = size_t{256} << 10;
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
    if (out.size() < kPartSize) continue;
    write(out);
    out.clear();
  }
  write(out);
}

}  // namespace sonde::trace
