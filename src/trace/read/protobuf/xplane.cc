// The XSpace of JAX and TensorFlow: planes have lines, and lines have events. The numbers of the
// fields are those of xplane.proto.
#include "base/json_writer.h"
#include "base/text.h"
#include "job/runtimes.h"
#include "trace/read/protobuf/message.h"

namespace sonde::trace {
namespace {

class PlaneReader {
 public:
  PlaneReader(std::string_view plane, Emitter& emitter, std::function<void()> tick)
      : emitter_(emitter), tick_(std::move(tick)) {
    std::vector<std::string_view> lines;
    for_each_field(plane, [&](const Field& field) {
      if (field.number == 2) name_ = field.bytes;
      if (field.number == 3) lines.push_back(field.bytes);
      if (field.number != 4 && field.number != 5) return;
      const std::string_view entry = field_of(field.bytes, 2).bytes;
      const std::string_view shown = field.number == 4 && is_tpu() ? field_of(entry, 4).bytes : "";
      (field.number == 4 ? events_ : stats_)[field_of(field.bytes, 1).bits] =
          shown.empty() ? field_of(entry, 2).bytes : shown;
    });
    if (name_.starts_with("/device:")) device_ = name_.substr(8);
    std::ranges::replace(device_, ':', ' ');
    for (const std::string_view line : lines) read_line(line);
  }

 private:
  struct Line {
    std::string id;
    std::string_view name;
    int64_t start_ns = 0;
  };

  bool is_tpu() const { return name_.starts_with("/device:TPU"); }

  void read_line(std::string_view message) {
    Line line{"0"};
    for_each_field(message, [&](const Field& field) {
      if (field.number == 1) line.id = std::to_string(field.bits);
      if (field.number == 2) line.name = field.bytes;
      if (field.number == 3) line.start_ns = std::clamp(field.integer(), -kLatest, kLatest);
      tick_();
    });
    for_each_field(message, [&](const Field& field) {
      if (field.number == 4) read_event(line, field.bytes);
      tick_();
    });
  }

  // A device's other lines are derived from those of its work.
  void classify(const Line& line, Slice& slice) const {
    const bool is_work = is_tpu() ? line.name == "XLA Ops" : line.name.starts_with("Stream");
    if (device_.empty()) {
      slice.kind = slice.link != 0 ? Kind::api : Kind::other;
    } else if (is_work) {
      const bool only_copies = line.name.find("(Mem") != line.name.npos &&
                               !job::Words("Compute Kernel").occur_in(line.name);
      slice.kind = only_copies || !job::Words("Memcpy Memset").prefix_of(slice.name).empty()
                       ? Kind::copy
                       : Kind::kernel;
    } else {
      slice.category = line.name == "Steps" ? "step" : "derived";
    }
  }

  void read_stat(std::string_view stat, Slice& slice, JsonWriter& args) {
    const std::string_view key = stats_[field_of(stat, 1).bits];
    for_each_field(stat, [&](const Field& field) {
      const std::string_view text = field.number == 7 ? stats_[field.bits] : field.bytes;
      if (field.number == 3 || field.number == 4) args.key(key).number(field.integer());
      if (field.number == 5 || field.number == 7) args.key(key).string(text.substr(0, 512));
      if (key == "correlation_id" && (field.number == 3 || field.number == 4))
        slice.link = field.bits;
      if (const size_t at = text.find("size:"); at != text.npos && key.starts_with("mem")) {
        std::string_view rest = text.substr(at + 5);
        slice.value = take_integer(rest).value_or(-1);
      }
    });
  }

  void read_event(const Line& line, std::string_view event) {
    Slice slice{.device = device_, .tid = line.id};
    JsonWriter args;
    args.begin_object();
    int64_t offset_ps = 0;
    int64_t duration_ps = 0;
    for_each_field(event, [&](const Field& field) {
      if (field.number == 1) slice.name = events_[field.bits];
      if (field.number == 2) offset_ps = field.integer();
      if (field.number == 3) duration_ps = std::min(field.integer(), kLatest);
      if (field.number == 4) read_stat(field.bytes, slice, args);
    });
    classify(line, slice);
    const std::string text = args.end_object().take();
    slice.args = text;
    slice.start = line.start_ns + offset_ps / 1000;
    slice.end = slice.start + (duration_ps + 500) / 1000;
    if (slice.kind != Kind::copy) slice.value = -1;
    emitter_.add(slice, line.name);
  }

  Emitter& emitter_;
  std::function<void()> tick_;
  std::string_view name_;
  std::string device_;
  std::unordered_map<uint64_t, std::string_view> events_;
  std::unordered_map<uint64_t, std::string_view> stats_;
};

}  // namespace

void read_xplane(const File& file, const Source& source, Builder& builder) {
  Emitter emitter(file.name(), source, builder);
  read_protobuf(file, emitter, builder.warnings, [&](std::string_view space, const auto& tick) {
    for_each_field(space, [&](const Field& field) {
      if (field.number == 1) PlaneReader(field.bytes, emitter, tick);
    });
  });
}

}  // namespace sonde::trace
