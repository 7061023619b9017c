#include "trace/store/builder.h"

#include "base/text.h"
#include "trace/vocabulary.h"

namespace sonde::trace {
namespace {

constexpr size_t kMostLabels = 300'000;
constexpr size_t kMostLabelBytes = size_t{32} << 20;
constexpr size_t kMostTracks = 200'000;

int64_t bounded(int64_t time) { return std::clamp(time, -kLatest, kLatest); }

}  // namespace

Builder::Builder(std::string folder)
    : folder_(std::move(folder)),
      file_(folder_),
      args_(file_, sizeof(Header)),
      events_(folder_, size_t{48} << 20) {
  label("", "", Kind::other);
}

uint32_t Builder::label(std::string_view name, std::string_view category, Kind kind) {
  std::string key = fmt::format("{}\n{}\n{}", static_cast<int>(kind), category, name);
  if (const auto known = label_numbers_.find(key); known != label_numbers_.end())
    return known->second;
  constexpr std::string_view kOthers = "(one of too many names)";
  if (name != kOthers &&
      (catalog_.labels.size() >= kMostLabels || label_bytes_ >= kMostLabelBytes)) {
    warnings.add("there are too many different names; the later ones are counted as one");
    return label(kOthers, "", kind);
  }
  label_bytes_ += key.size();
  catalog_.labels.push_back({std::string(name), std::string(category), kind});
  return label_numbers_[std::move(key)] = catalog_.labels.size() - 1;
}

uint32_t Builder::add_process(Process process) {
  if (processes.size() == kMostTracks) fail("there are more than {} processes", kMostTracks);
  processes.push_back(std::move(process));
  return processes.size() - 1;
}

uint32_t Builder::add_track(Track track) {
  if (tracks.size() == kMostTracks) fail("there are more than {} threads and streams", kMostTracks);
  tracks.push_back({std::move(track)});
  return tracks.size() - 1;
}

uint64_t Builder::add_args(std::string_view json) {
  if (json.size() <= 2) return 0;
  const uint64_t offset = args_.offset();
  args_.append(bytes_of(static_cast<uint32_t>(json.size())));
  args_.append(as_bytes(json));
  return offset;
}

void Builder::add(uint32_t track, Event event) {
  event.start = bounded(event.start);
  event.duration = std::clamp<int64_t>(event.duration, 0, kLatest - event.start);
  events_.add(track, event);
  if (event.phase == Phase::flow) return;
  ++count_;
  PendingTrack& own = tracks[track];
  own.first = std::min(own.first, event.start);
  own.last = std::max(own.last, event.end());
}

void Builder::add_link(const LinkUse& use) {
  const auto [known, is_new] = links_.try_emplace({use.from, use.to, use.transport}, use);
  if (is_new) return;
  accumulate(known->second.bytes, use.bytes);
  accumulate(known->second.time, use.time);
}

uint32_t Builder::relabel(uint32_t number, Kind kind) {
  if (kind == Kind::other || catalog_.labels[number].kind != Kind::other) return number;
  const auto [entry, is_new] =
      relabelled_.try_emplace(uint64_t{number} << 8 | static_cast<uint8_t>(kind));
  if (const Label old = is_new ? catalog_.labels[number] : Label(); is_new)
    entry->second = label(old.name, old.category, kind);
  return entry->second;
}

// A lane's events must be contiguous, so lane 0 is written directly and the others are buffered.
void Builder::write_track(uint32_t number, Period period, StoreWriter& writer,
                          const std::function<void()>& tick) {
  PendingTrack& track = tracks[number];
  ExternalSorter<Event, ByStart> inner(folder_, size_t{24} << 20);
  uint64_t first = writer.size();
  std::unordered_map<uint32_t, uint64_t> others;
  LaneAssigner assigner([&](size_t lane, Event event) {
    if (event.end() - catalog_.start < period.from || event.start - catalog_.start > period.to)
      return;
    event.phase = Phase::whole;
    event.label = relabel(event.label, track.default_kind);
    if (is_device_work(catalog_.labels[event.label].kind))
      processes[track.process].is_device = true;
    if (catalog_.labels[event.label].kind == Kind::other) ++others[event.label];
    lane == 0 ? writer.append(event, track.is_counter) : inner.add(lane, event);
  });
  events_.drain(number, [&](Event event) {
    event.start = bounded(event.start + track.offset);
    event.duration = std::min(event.duration, kLatest - event.start);
    assigner.add(event);
    tick();
  });
  const size_t lanes = assigner.finish(catalog_.end);
  for (size_t lane = 0; lane < lanes; ++lane) {
    inner.drain(lane, [&](const Event& event) { writer.append(event, track.is_counter); });
    if (writer.size() > first)
      track.lanes.push_back({std::exchange(first, writer.size()), writer.size()});
  }
  for (const auto& [label, count] : others) others_[{track.process, label}] += count;
  if (assigner.unmatched() > 0)
    warnings.add(fmt::format("{} has {} with only one end", track.title(),
                             counted(assigner.unmatched(), "slice")));
}

void Builder::tell_of_strangers() {
  uint64_t count = 0;
  const Label* example = nullptr;
  for (const auto& [key, events] : others_) {
    const Label& label = catalog_.labels[key.second];
    if (!processes[key.first].is_device || is_bookkeeping(label)) continue;
    count += events;
    example = &label;
  }
  if (example != nullptr)
    warnings.add(fmt::format(
        "a device's tracks have {} that sonde does not understand and does not count as work, such "
        "as \"{}\" of the category \"{}\"",
        counted(count, "event"), shortened(example->name, 80), shortened(example->category, 80)));
}

void Builder::list_used_tracks() {
  std::map<uint32_t, uint32_t> numbers;
  for (const Track& track : tracks) {
    if (track.lanes.empty()) continue;
    const auto [entry, is_new] = numbers.try_emplace(track.process, numbers.size());
    if (is_new) catalog_.processes.push_back(processes[track.process]);
    catalog_.tracks.emplace_back(track).process = entry->second;
  }
}

void Builder::finish(const std::string& path, Period period,
                     const std::function<void(double)>& on_progress) {
  args_.flush();
  catalog_.start = kLatest;
  catalog_.end = -kLatest;
  for (const PendingTrack& track : tracks) {
    if (track.first > track.last) continue;
    catalog_.start = std::min(catalog_.start, bounded(track.first + track.offset));
    catalog_.end = std::max(catalog_.end, bounded(track.last + track.offset));
  }
  if (is_empty()) catalog_.start = catalog_.end = 0;
  StoreWriter writer(file_, folder_, args_.offset(), count_);
  const std::function<void()> tick = [&, done = uint64_t{0}]() mutable {
    if (++done % (1 << 18) == 0 && on_progress)
      on_progress(std::min(1.0, static_cast<double>(done) / static_cast<double>(count_)));
  };
  for (uint32_t number = 0; number < tracks.size(); ++number)
    write_track(number, period, writer, tick);
  list_used_tracks();
  tell_of_strangers();
  catalog_.reported = reported;
  for (const auto& [key, link] : links_) catalog_.reported.links.push_back(link);
  catalog_.whole_start = catalog_.start;
  catalog_.whole_end = catalog_.end;
  const int64_t span = catalog_.end - catalog_.start;
  catalog_.end = catalog_.start + std::min(span, period.to);
  catalog_.start += std::min(span, period.from);
  catalog_.warnings = warnings.list();
  writer.finish(catalog_);
  file_.keep(path);
}

}  // namespace sonde::trace
