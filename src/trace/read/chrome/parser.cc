// What the events of a Chrome trace mean, for each tool that writes them.
#include <bit>
#include <charconv>
#include <cmath>

#include "base/launcher_label.h"
#include "base/text.h"
#include "trace/json_cursor.h"
#include "trace/read/chrome/tokenizer.h"
#include "trace/read/readers.h"
#include "trace/vocabulary.h"

namespace sonde::trace {
namespace {

constexpr size_t kMostCachedLabels = 400'000;

// In traces of msprof, rocprof and stc-prof, only process and thread names give an event's kind.
Kind kind_of_track(std::string_view process, std::string_view thread) {
  if (process == "CANN" || process.ends_with(" API")) return Kind::api;
  if (process == "COPY") return Kind::copy;
  const bool is_gpu = process.starts_with("GPU") && parse_integer(process.substr(3));
  return is_gpu || thread.ends_with("(kernel)") ? Kind::kernel : Kind::other;
}

using Fields = std::map<std::string_view, std::string>;

Fields fields_of(std::string_view object) {
  Fields fields;
  for (const bool is_lenient : {false, true}) {
    JsonCursor cursor(object, is_lenient);
    cursor.members([&](std::string_view key) { fields[key] = unescaped(cursor.text()); });
    if (cursor.ok()) break;
  }
  return fields;
}

class ChromeParser {
 public:
  ChromeParser(const Source& source, Builder& builder)
      : source_(source), builder_(builder), first_track_(builder.tracks.size()) {}

  void take_member(std::string_view key, std::string_view value) {
    if (key == "baseTimeNanoseconds")
      offset_ =
          std::clamp(parse_integer(JsonCursor(value, false).text()).value_or(0), -kLatest, kLatest);
    if (const auto rank =
            key == "distributedInfo" ? parse_integer(fields_of(value)["rank"]) : std::nullopt)
      source_.rank = rank;
    if (key == "distributedInfo")
      builder_.reported.world_size = std::max(
          builder_.reported.world_size, parse_integer(fields_of(value)["world_size"]).value_or(0));
  }

  void take(const ChromeEvent& event) {
    if (event.phase == 'M') return take_metadata(event);
    if (!event.time) return (void)++without_time_;
    switch (event.phase) {
      case 'X': return take_slice(event);
      case 'B': return builder_.add(track_of(event), endpoint(event, Phase::begin, 0));
      case 'E': return builder_.add(track_of(event), endpoint(event, Phase::end, 0));
      case 'b':
      case 'S':
        return builder_.add(side_track(event, unescaped(event.category), false),
                            endpoint(event, Phase::begin, event.id));
      case 'e':
      case 'F':
        return builder_.add(side_track(event, unescaped(event.category), false),
                            endpoint(event, Phase::end, event.id));
      case 'i':
      case 'I':
      case 'R':
      case 'n': return take_instant(event);
      case 's':
      case 't':
      case 'f': return take_flow(event);
      case 'C': return take_counters(event);
      default: ++unknown_;
    }
  }

  void finish(const std::string& path) {
    std::optional<uint32_t> hardware;
    for (const auto& [pid, number] : processes_) {
      Process& process = builder_.processes[number];
      std::string_view name = process.name;
      if (!process.rank && take_prefix(name, "rank ")) process.rank = take_integer(name);
      if (!process.rank && !is_own_dump_) process.rank = rank_in_path(process.pid);
      if (process.rank && !is_own_dump_) process.group += fmt::format("/{}", *process.rank);
      if (!process.rank) process.rank = source_.rank;
      process.is_device |= is_device_name(process.name);
      if (process.name != "Ascend Hardware") continue;
      hardware = number;
      process.usage = Usage::kernels;
    }
    for (size_t i = first_track_; i < builder_.tracks.size(); ++i) {
      PendingTrack& track = builder_.tracks[i];
      track.offset = offset_;
      track.default_kind = kind_of_track(builder_.processes[track.process].name, track.name);
      // msprof shows a device's collectives as a process of their own.
      if (!hardware || !track.name.starts_with("Group") || !track.name.ends_with("Communication"))
        continue;
      track.process = *hardware;
      track.default_kind = Kind::kernel;
    }
    if (replayed_ > 0)
      builder_.warnings.add(
          fmt::format("{}: {} replayed for counters, whose times are only placeholders", path,
                      counted(replayed_, "kernel")));
    if (without_time_ > 0)
      builder_.warnings.add(
          fmt::format("{}: left out {} without a time", path, counted(without_time_, "event")));
    if (unknown_ > 0)
      builder_.warnings.add(
          fmt::format("{}: left out {} of a phase that has no place on a timeline", path,
                      counted(unknown_, "event")));
  }

 private:
  uint32_t process_of(const ChromeEvent& event) {
    const auto known = processes_.find(event.pid);
    if (known != processes_.end()) return known->second;
    return processes_[std::string(event.pid)] =
               builder_.add_process({std::to_string(source_.number), unescaped(event.pid)});
  }

  uint32_t track_of(const ChromeEvent& event) {
    if (const auto known = tracks_.find(event.track_hash); known != tracks_.end())
      return known->second;
    const std::string tid = unescaped(event.tid);
    return tracks_[event.track_hash] =
               builder_.add_track({process_of(event), tid, parse_integer(tid) ? "" : tid});
  }

  uint32_t side_track(const ChromeEvent& event, const std::string& name, bool is_counter) {
    const auto key = std::tuple(process_of(event), name, is_counter);
    if (const auto known = side_tracks_.find(key); known != side_tracks_.end())
      return known->second;
    return side_tracks_[key] = builder_.add_track(
               {process_of(event), "", name.empty() ? "asynchronous" : name, is_counter});
  }

  uint32_t label_of(const ChromeEvent& event, std::optional<Kind> kind) {
    const uint64_t key = event.label_hash + (kind ? static_cast<int>(*kind) + 1 : 0);
    if (const auto known = labels_.find(key); known != labels_.end()) return known->second;
    const uint32_t label =
        builder_.label(unescaped(event.name), unescaped(event.category),
                       kind                       ? *kind
                       : !event.task_type.empty() ? kind_of_task(event.task_type, event.name)
                                                  : kind_of(event.category, event.name));
    if (labels_.size() < kMostCachedLabels) labels_[key] = label;
    return label;
  }

  Event slice(const ChromeEvent& event, Phase phase) {
    return {*event.time,
            event.duration,
            event.value,
            source_.scoped(event.link),
            builder_.add_args(event.args),
            label_of(event, event.kind),
            event.state,
            phase};
  }

  Event endpoint(const ChromeEvent& event, Phase phase, uint64_t id) {
    Event part = slice(event, phase);
    part.duration = 0;
    part.value = static_cast<int64_t>(id);
    return part;
  }

  // CUPTI's range profiler puts its kernels among the host's threads.
  void take_slice(const ChromeEvent& event) {
    if (event.category == "cuda_profiler_range") {
      ChromeEvent kernel = event;
      kernel.pid = "GPU";
      kernel.track_hash += 1;
      kernel.kind = Kind::kernel;
      kernel.state = State::untimed;
      kernel.duration = 0;
      ++replayed_;
      return builder_.add(track_of(kernel), slice(kernel, Phase::whole));
    }
    const uint32_t track = track_of(event);
    if (event.rank >= 0 && event.category == "kernel")
      builder_.processes[builder_.tracks[track].process].rank = event.rank;
    builder_.add(track, slice(event, Phase::whole));
  }

  void take_instant(ChromeEvent event) {
    event.kind = Kind::instant;
    event.duration = 0;
    builder_.add(track_of(event), slice(event, Phase::whole));
  }

  // Flows of the categories ac2g and sonde only repeat links that their slices already have.
  void take_flow(const ChromeEvent& event) {
    if (event.category == "ac2g" || event.category == "sonde") return;
    const uint64_t link = source_.scoped(event.id + std::hash<std::string_view>()(event.category));
    builder_.add(track_of(event), {.start = *event.time, .link = link, .phase = Phase::flow});
  }

  void take_counters(const ChromeEvent& event) {
    for (const auto& [key, text] : fields_of(event.args)) {
      double value = 0;
      if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc() ||
          !std::isfinite(value))
        continue;
      const std::string name = unescaped(event.name) + (key == "value" ? "" : ' ' + unescaped(key));
      builder_.add(side_track(event, name, true),
                   {.start = *event.time,
                    .value = std::bit_cast<int64_t>(value),
                    .label = builder_.label(name, "", Kind::counter)});
    }
  }

  // A field that starts with "own" is from `sonde trace dump`.
  void take_metadata(const ChromeEvent& event) {
    Fields fields = fields_of(event.args);
    const std::string name(trim(fields[fields.contains("own name") ? "own name" : "name"]));
    if (event.name == "thread_name") {
      Track& track = builder_.tracks[fields.contains("own counter") ? side_track(event, name, true)
                                                                    : track_of(event)];
      track.name = name;
      if (fields.contains("own tid")) track.tid = fields["own tid"];
    }
    Process& process = builder_.processes[process_of(event)];
    if (event.name == "process_labels" && is_device_name(fields["labels"])) {
      process.name = fields["labels"];
      labelled_.insert(&process);
    }
    if (event.name != "process_name" || labelled_.contains(&process)) return;
    process.name = name;
    if (!fields.contains("own pid")) return;
    is_own_dump_ = true;
    process.pid = fields["own pid"];
    process.rank = parse_integer(fields["own rank"]);
    process.group =
        (source_.number == 0 ? "" : fmt::format("{}/", source_.number)) + fields["own group"];
  }

  Source source_;
  Builder& builder_;
  size_t first_track_;
  bool is_own_dump_ = false;
  int64_t offset_ = 0;
  uint64_t without_time_ = 0;
  uint64_t unknown_ = 0;
  uint64_t replayed_ = 0;
  std::map<std::string, uint32_t, std::less<>> processes_;
  std::set<const Process*> labelled_;
  std::unordered_map<uint64_t, uint32_t> tracks_;
  std::map<std::tuple<uint32_t, std::string, bool>, uint32_t> side_tracks_;
  std::unordered_map<uint64_t, uint32_t> labels_;
};

}  // namespace

bool read_chrome_trace(Input& input, const Source& source, Builder& builder, size_t batch) {
  ChromeParser parser(source, builder);
  const ChromeSink sink{
      [&](std::span<const ChromeEvent> events) {
        for (const ChromeEvent& event : events) parser.take(event);
      },
      [&](std::string_view key, std::string_view value) { parser.take_member(key, value); }};
  const bool is_trace = tokenize_chrome_trace(input, sink, builder.warnings, batch);
  parser.finish(input.path());
  return is_trace;
}

}  // namespace sonde::trace
