#include "trace/read/recording.h"

#include "base/text.h"
#include "symbols/demangle.h"

namespace sonde::trace {
namespace {

using record::TraceEvent;
using record::TraceKind;
using record::TraceState;

constexpr std::string_view kCopyNames[] = {
    "Memcpy", "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP", "Memset"};
constexpr Kind kKinds[] = {Kind::other,  Kind::api,  Kind::range, Kind::instant,
                           Kind::kernel, Kind::copy, Kind::core};

Blob texts_beside(const std::string& path, std::span<const File> others) {
  const std::string texts =
      path.substr(0, path.size() - record::kTraceSuffix.size()) + std::string(record::kTextsSuffix);
  if (is_regular_file(texts)) return map_file(texts);
  const auto found = std::ranges::find(others, texts, &File::name);
  return found != others.end() ? found->map() : Blob();
}

bool is_plausible(int64_t time) { return time >= 0 && time < kLatest; }

}  // namespace

Recording::Recording(const File& file, std::span<const File> others)
    : Recording(file.name(), file.map(), texts_beside(file.name(), others)) {}

Recording::Recording(std::string path, Blob events, Blob texts)
    : path_(std::move(path)), events_(std::move(events)), texts_(std::move(texts)) {
  Cursor cursor(events_.bytes);
  header_ = cursor.read<record::TraceHeader>();
  if (!cursor.ok() || header_.magic != record::TraceHeader().magic)
    fail("{}: not a trace, or cut off in its header", path_);
  if (header_.version != record::TraceHeader().version) fail("{}: a later sonde wrote it", path_);
}

template <typename Visit>
void Recording::for_each(const Visit& visit) const {
  Cursor cursor(events_.bytes, sizeof header_);
  while (cursor.remaining() >= sizeof(TraceEvent)) {
    const auto event = cursor.read<TraceEvent>();
    if (event.kind > TraceKind::none && event.kind <= TraceKind::core &&
        is_plausible(event.start_ns) && is_plausible(event.end_ns))
      visit(event);
    if (cursor.offset() % (size_t{16} << 20) == 0 && events_.bytes.size() > size_t{16} << 20)
      release_pages(events_.bytes);
  }
}

std::string_view Recording::text(uint32_t id) const { return Cursor(texts_.bytes, id).string(); }

State Recording::state_of(const TraceEvent& event) const {
  switch (event.state) {
    case TraceState::done: return State::done;
    case TraceState::open: return State::unfinished;
    case TraceState::failed: return State::failed;
    case TraceState::unflushed:
      return header_.synchronized_ns[event.device % record::kMostDevices] > event.start_ns
                 ? State::untimed
                 : State::unflushed;
    default: return State::untimed;
  }
}

class Recording::Importer {
 public:
  Importer(const Recording& recording, Builder& builder, const Source& source)
      : recording_(recording), header_(recording.header_), builder_(builder), source_(source) {}

  void add(const TraceEvent& raw) {
    const Kind kind = kKinds[static_cast<int>(raw.kind)];
    const State state = recording_.state_of(raw);
    Event event{raw.start_ns,
                state == State::done ? raw.end_ns - raw.start_ns : 0,
                state == State::done || kind == Kind::copy ? raw.value : -1,
                source_.scoped(kind == Kind::api ? raw.id : raw.call),
                args_of(raw),
                label_of(raw, kind),
                state};
    if (kind == Kind::core) event.value = -1;
    last_ = std::max({last_, raw.start_ns, raw.end_ns});
    const uint32_t track = track_of(raw, kind);
    if (state != State::unfinished) return builder_.add(track, event);
    unfinished_.emplace_back(track, event, is_device_work(kind));
  }

  // On a stream, only the first unfinished work is running.
  void finish() {
    std::ranges::sort(unfinished_, {},
                      [](const auto& entry) { return std::get<Event>(entry).start; });
    std::set<uint32_t> running;
    for (auto [track, event, is_queued] : unfinished_) {
      if (!is_queued || running.insert(track).second) event.duration = last_ - event.start;
      builder_.add(track, event);
    }
  }

 private:
  uint64_t args_of(const TraceEvent& raw) {
    const auto [entry, is_new] = args_.try_emplace(raw.details);
    if (is_new) entry->second = builder_.add_args(recording_.text(raw.details));
    return entry->second;
  }

  uint32_t label_of(const TraceEvent& raw, Kind kind) {
    const auto direction = static_cast<size_t>(raw.direction) % std::size(kCopyNames);
    const auto [entry, is_new] =
        labels_.try_emplace(uint64_t{raw.name} << 16 | direction << 8 | static_cast<uint8_t>(kind));
    if (!is_new) return entry->second;
    const std::string name = kind == Kind::copy ? std::string(kCopyNames[direction])
                                                : symbols::demangle(recording_.text(raw.name));
    return entry->second = builder_.label(name.empty() ? "(no name)" : name,
                                          kKindNames[static_cast<int>(kind)], kind);
  }

  // The host is device -1.
  uint32_t process_of(int64_t device) {
    if (const auto known = processes_.find(device); known != processes_.end()) return known->second;
    Process process{std::to_string(source_.number), std::to_string(header_.pid),
                    std::string(recording_.text(header_.program))};
    if (header_.rank >= 0) process.rank = header_.rank;
    if (device >= 0) {
      process.is_device = true;
      process.name =
          trim(fmt::format("device {} {}", device,
                           recording_.text(header_.device_names[device % record::kMostDevices])));
    }
    return processes_[device] = builder_.add_process(std::move(process));
  }

  uint32_t track_of(const TraceEvent& raw, Kind kind) {
    const bool is_launch = raw.state == TraceState::unflushed;
    const bool is_on_device = is_device_work(kind) || kind == Kind::core;
    const char* sort = kind == Kind::core  ? "core"
                       : is_launch         ? "not flushed, of thread"
                       : is_on_device      ? "stream"
                       : kind == Kind::api ? "thread"
                                           : "ranges of";
    const int64_t number = kind == Kind::core           ? raw.value
                           : is_on_device && !is_launch ? raw.stream
                                                        : raw.tid;
    const auto key = std::tuple(is_on_device ? int64_t{raw.device} : -1, number, sort);
    if (const auto known = tracks_.find(key); known != tracks_.end()) return known->second;
    const uint32_t track = builder_.add_track(
        {process_of(std::get<0>(key)), std::to_string(number),
         kind == Kind::core && number < 0 ? "all cores" : fmt::format("{} {}", sort, number)});
    builder_.tracks[track].offset = std::clamp(header_.epoch_ns, -kLatest, kLatest);
    return tracks_[key] = track;
  }

  const Recording& recording_;
  const record::TraceHeader& header_;
  Builder& builder_;
  const Source& source_;
  int64_t last_ = 0;
  std::unordered_map<uint32_t, uint64_t> args_;
  std::unordered_map<uint64_t, uint32_t> labels_;
  std::map<int64_t, uint32_t> processes_;
  std::map<std::tuple<int64_t, int64_t, const char*>, uint32_t> tracks_;
  std::vector<std::tuple<uint32_t, Event, bool>> unfinished_;
};

void Recording::add_to(Builder& builder, const Source& source) const {
  Importer importer(*this, builder, source);
  for_each([&](const TraceEvent& event) { importer.add(event); });
  importer.finish();
  const std::string who = fmt::format("{} (pid {})", text(header_.program), header_.pid);
  if (header_.problem != 0) builder.warnings.add(fmt::format("{}: {}", who, text(header_.problem)));
  if (header_.next > header_.capacity)
    builder.warnings.add(fmt::format("{}: only its newest {} are kept, for want of room", who,
                                     counted(header_.capacity, "event")));
  if (header_.lost > 0)
    builder.warnings.add(fmt::format("{}: lost {}", who, counted(header_.lost, "event")));
}

std::vector<Backlog> Recording::backlogs() const {
  std::map<std::tuple<State, uint32_t, uint32_t>, std::pair<TraceEvent, uint64_t>> streams;
  for_each([&](const TraceEvent& event) {
    const State state = state_of(event);
    if (event.kind != TraceKind::kernel ||
        (state != State::unfinished && state != State::unflushed))
      return;
    auto& [first, count] = streams[{state, event.device, event.stream}];
    if (count++ == 0 || event.call < first.call) first = event;
  });
  std::vector<Backlog> found;
  for (const auto& [key, entry] : streams) {
    const auto& [first, count] = entry;
    const bool is_certain = first.state == TraceState::open;
    found.push_back({std::string(text(header_.host)), header_.pid,
                     header_.rank < 0 ? std::nullopt : std::optional<int64_t>(header_.rank),
                     symbols::demangle(text(first.name)), first.device,
                     is_certain ? std::optional<int64_t>(first.stream) : std::nullopt, count});
  }
  return found;
}

}  // namespace sonde::trace
