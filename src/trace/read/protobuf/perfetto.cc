// Perfetto's track events. The numbers of the fields are those of perfetto_trace.proto.
#include <bit>

#include "base/json_writer.h"
#include "base/text.h"
#include "trace/read/protobuf/message.h"
#include "trace/vocabulary.h"

namespace sonde::trace {
namespace {

using Interned = std::unordered_map<uint64_t, std::string_view>;

// What one writer's packets build on.
struct Sequence {
  Interned categories;
  Interned names;
  Interned keys;
  Interned strings;
  uint64_t track = 0;
  uint64_t clock = 0;
  struct Clock {
    uint64_t unit_ns = 1;
    bool is_incremental = false;
    uint64_t last = 0;
    uint64_t offset_ns = 0;
  };
  std::map<uint64_t, Clock> clocks;  // Its own, from id 64 on.
};

class PerfettoReader {
 public:
  explicit PerfettoReader(Emitter& emitter) : emitter_(emitter) {}

  void read_packet(std::string_view packet) {
    std::array<Field, 61> fields;
    for_each_field(packet, [&](const Field& field) {
      if (field.number < fields.size()) fields[field.number] = field;
    });
    Sequence& sequence = sequences_[fields[10].bits];
    if ((fields[13].bits & 1) != 0 || fields[41].bits != 0) sequence = {};
    if (fields[59].number != 0) {
      sequence.clock = field_of(fields[59].bytes, 58).bits;
      sequence.track = field_of(field_of(fields[59].bytes, 11).bytes, 11).bits;
    }
    if (fields[6].number != 0) read_clocks(fields[6].bytes, sequence);
    if (fields[12].number != 0) intern(fields[12].bytes, sequence);
    if (fields[60].number != 0) describe_track(fields[60].bytes);
    const int64_t time =
        fields[8].number != 0
            ? time_of(fields[8].bits, fields[58].number != 0 ? fields[58].bits : sequence.clock,
                      sequence)
            : 0;
    if (fields[11].number != 0) read_event(fields[11].bytes, time, sequence);
    is_compressed_ |= fields[50].number != 0;
    foreign_ += fields[1].number != 0 || fields[53].number != 0 ? 1 : 0;
  }

  void finish(const std::string& path, Warnings& warnings) {
    for (auto& [uuid, track] : tracks_) {
      while (!track.open.empty()) close(track, INT64_MIN);
    }
    if (is_compressed_)
      warnings.add(
          path +
          ": its compressed packets are left out; unpack them with: traceconv decompress_packets");
    if (foreign_ > 0)
      warnings.add(fmt::format(
          "{}: left out {} of the kernel's ftrace or of graphics; only track events are read", path,
          counted(foreign_, "packet")));
  }

 private:
  struct Open {
    Slice slice;
    std::string args;
    std::string agent;
  };
  struct EventTrack {
    std::string_view name;
    uint64_t parent = 0;
    std::string pid;
    std::string tid;
    std::vector<Open> open;
  };

  static void intern(std::string_view data, Sequence& sequence) {
    for_each_field(data, [&](const Field& field) {
      Interned* table = field.number == 1    ? &sequence.categories
                        : field.number == 2  ? &sequence.names
                        : field.number == 3  ? &sequence.keys
                        : field.number == 29 ? &sequence.strings
                                             : nullptr;
      if (table != nullptr)
        (*table)[field_of(field.bytes, 1).bits] = field_of(field.bytes, 2).bytes;
    });
  }

  // A writer's own clock is read together with the one that its other packets use.
  static void read_clocks(std::string_view snapshot, Sequence& sequence) {
    uint64_t reference_ns = 0;
    for_each_field(snapshot, [&](const Field& clock) {
      if (clock.number == 1 && reference_ns == 0 && field_of(clock.bytes, 1).bits < 64)
        reference_ns = field_of(clock.bytes, 2).bits;
    });
    for_each_field(snapshot, [&](const Field& clock) {
      const uint64_t id = clock.number == 1 ? field_of(clock.bytes, 1).bits : 0;
      if (id < 64) return;
      const uint64_t unit_ns = std::max<uint64_t>(field_of(clock.bytes, 4).bits, 1);
      const uint64_t now = field_of(clock.bytes, 2).bits;
      sequence.clocks[id] = {unit_ns, field_of(clock.bytes, 3).bits != 0, now,
                             reference_ns == 0 ? 0 : reference_ns - now * unit_ns};
    });
  }

  static int64_t time_of(uint64_t stamp, uint64_t id, Sequence& sequence) {
    const auto own = sequence.clocks.find(id);
    if (own == sequence.clocks.end()) return static_cast<int64_t>(stamp);
    Sequence::Clock& clock = own->second;
    clock.last = clock.is_incremental ? clock.last + stamp : stamp;
    return static_cast<int64_t>(clock.last * clock.unit_ns + clock.offset_ns);
  }

  void describe_track(std::string_view descriptor) {
    EventTrack& track = track_at(field_of(descriptor, 1).bits);
    for_each_field(descriptor, [&](const Field& field) {
      if (field.number == 2 || field.number == 10) track.name = field.bytes;
      if (field.number == 5) track.parent = field.bits;
      if (field.number == 3 || field.number == 4)
        track.pid = std::to_string(field_of(field.bytes, 1).integer());
      if (field.number != 4) return;
      track.tid = std::to_string(field_of(field.bytes, 2).integer());
      if (track.name.empty()) track.name = field_of(field.bytes, 5).bytes;
    });
  }

  EventTrack& track_at(uint64_t uuid) {
    if (tracks_.size() > 1'000'000) fail("there are more than a million tracks");
    const auto [entry, is_new] = tracks_.try_emplace(uuid);
    if (is_new) entry->second.tid = std::to_string(tracks_.size());
    return entry->second;
  }

  std::string_view pid_of(const EventTrack& track) const {
    const EventTrack* own = &track;
    for (int depth = 0; depth < 16 && own->pid.empty() && tracks_.contains(own->parent); ++depth)
      own = &tracks_.at(own->parent);
    return own->pid;
  }

  static void annotate(std::string_view annotation, Sequence& sequence, Open& event,
                       JsonWriter& args) {
    const Field interned = field_of(annotation, 1);
    const std::string_view key =
        interned.number != 0 ? sequence.keys[interned.bits] : field_of(annotation, 10).bytes;
    for_each_field(annotation, [&](const Field& field) {
      const bool is_text = field.number == 6 || field.number == 17;
      if (!is_text && (field.number < 2 || field.number > 4)) return;
      const std::string_view text = field.number == 17 ? sequence.strings[field.bits] : field.bytes;
      is_text ? args.key(key).string(text) : args.key(key).number(field.integer());
      if (key == "corr_id" && !is_text) event.slice.link = field.bits;
      if (key == "copy_bytes" || key == "bytes") event.slice.value = is_text ? -1 : field.integer();
      const bool is_from_device = event.slice.name.ends_with("TO_HOST");
      if (key == "agent" || key == (is_from_device ? "src_agent" : "dst_agent"))
        event.agent = is_text ? std::string(text) : std::to_string(field.bits);
    });
  }

  void read_event(std::string_view message, int64_t time, Sequence& sequence) {
    enum Type : uint8_t { begin = 1, end, instant, counter };
    Open event{{.start = time, .end = time}};
    uint64_t type = 0;
    uint64_t uuid = sequence.track;
    double count = 0;
    for_each_field(message, [&](const Field& field) {
      if (field.number == 9) type = field.bits;
      if (field.number == 11) uuid = field.bits;
      if (field.number == 10 || field.number == 23)
        event.slice.name = field.number == 10 ? sequence.names[field.bits] : field.bytes;
      if (field.number == 3 || field.number == 22)
        event.slice.category = field.number == 3 ? sequence.categories[field.bits] : field.bytes;
      if (field.number == 30 || field.number == 44)
        count = field.number == 30 ? static_cast<double>(field.integer())
                                   : std::bit_cast<double>(field.bits);
    });
    EventTrack& track = track_at(uuid);
    if (type == counter) emitter_.add_count(pid_of(track), track.name, time, count);
    if (type == end && !track.open.empty()) close(track, time);
    if (type != begin && type != instant) return;
    JsonWriter args;
    args.begin_object();
    for_each_field(message, [&](const Field& field) {
      if (field.number == 4) annotate(field.bytes, sequence, event, args);
    });
    event.args = args.end_object().take();
    event.slice.kind =
        type == instant ? Kind::instant : kind_of(event.slice.category, event.slice.name);
    track.open.push_back(std::move(event));
    if (type == instant || track.open.size() > 10'000)
      close(track, type == instant ? time : INT64_MIN);
  }

  // A device's tracks stand among those of the process that uses it.
  void close(EventTrack& track, int64_t time) {
    auto& [slice, args, agent] = track.open.back();
    const std::string device = !is_device_work(slice.kind)  ? ""
                               : agent.empty()              ? "GPU"
                               : agent.starts_with("Agent") ? agent
                                                            : "Agent " + agent;
    slice.end = time;
    slice.pid = pid_of(track);
    slice.device = device;
    slice.tid = track.tid;
    slice.args = args;
    if (slice.kind != Kind::copy) slice.value = -1;
    emitter_.add(slice, track.name);
    track.open.pop_back();
  }

  Emitter& emitter_;
  std::map<uint64_t, Sequence> sequences_;
  std::map<uint64_t, EventTrack> tracks_;
  bool is_compressed_ = false;
  uint64_t foreign_ = 0;
};

}  // namespace

void read_perfetto(const File& file, const Source& source, Builder& builder) {
  Emitter emitter(file.name(), source, builder);
  read_protobuf(file, emitter, builder.warnings, [&](std::string_view trace, const auto& tick) {
    PerfettoReader reader(emitter);
    for_each_field(trace, [&](const Field& field) {
      if (field.number == 1) reader.read_packet(field.bytes);
      tick();
    });
    reader.finish(file.name(), builder.warnings);
  });
}

}  // namespace sonde::trace
