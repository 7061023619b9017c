#include "trace/read/emitter.h"

#include <bit>
#include <cmath>

#include "base/text.h"

namespace sonde::trace {

uint32_t Emitter::track_for(const Slice& slice, std::string_view title, bool is_counter) {
  const size_t process_size = key_.assign(slice.pid).append(1, '\n').append(slice.device).size();
  key_.append(1, is_counter ? '\0' : '\n').append(slice.tid);
  if (const auto known = tracks_.find(key_); known != tracks_.end()) return known->second;
  const bool is_device = !slice.device.empty();
  const auto [process, is_new] = processes_.try_emplace(key_.substr(0, process_size));
  if (is_new) {
    const std::string_view id =
        is_device ? slice.device.substr(slice.device.rfind(' ') + 1) : slice.pid;
    process->second =
        builder_.add_process({fmt::format("{}/{}", source_.number, slice.pid), std::string(id),
                              is_device    ? std::string(slice.device)
                              : id.empty() ? "host"
                                           : "",
                              source_.rank, is_device, usage_});
  }
  const std::string name = !title.empty() ? std::string(title)
                           : is_device    ? fmt::format("stream {}", slice.tid)
                                          : "";
  return tracks_[key_] = builder_.add_track(
             {process->second, is_counter ? "" : std::string(slice.tid), name, is_counter});
}

void Emitter::add(const Slice& slice, std::string_view title) {
  const int64_t start = std::clamp(slice.start, -kLatest, kLatest);
  const bool is_timed = slice.end >= slice.start;
  ++count_;
  untimed_ += is_timed ? 0 : 1;
  builder_.add(track_for(slice, title, false),
               {start, is_timed ? std::clamp(slice.end, -kLatest, kLatest) - start : 0, slice.value,
                source_.scoped(slice.link), builder_.add_args(slice.args),
                builder_.label(slice.name, slice.category, slice.kind),
                is_timed ? State::done : State::untimed});
}

void Emitter::add_count(std::string_view pid, std::string_view name, int64_t time, double value) {
  if (!std::isfinite(value)) return;
  ++count_;
  builder_.add(track_for({.pid = pid, .tid = name}, name, true),
               {.start = time,
                .value = std::bit_cast<int64_t>(value),
                .label = builder_.label(name, "", Kind::counter)});
}

void Emitter::finish() {
  if (untimed_ > 0)
    builder_.warnings.add(
        fmt::format("{}: no duration is known of {}", path_, counted(untimed_, "event")));
}

}  // namespace sonde::trace
