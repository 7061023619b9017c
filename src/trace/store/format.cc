#include "trace/store/format.h"

#include <bit>

#include "base/json.h"
#include "trace/fields.h"

namespace sonde::trace {

Block block_of(int64_t start, int64_t duration, int64_t value, uint32_t label, bool is_counter) {
  const double weight = is_counter ? std::clamp(std::bit_cast<double>(value), -1e38, 1e38)
                                   : static_cast<double>(duration);
  return {start, start + duration, duration, label, static_cast<float>(weight)};
}

std::string encode(const Catalog& catalog) {
  Json labels = Json::array();
  Json processes = Json::array();
  Json tracks = Json::array();
  for (const Label& label : catalog.labels)
    labels.push_back(Json::array({label.name, label.category, label.kind}));
  for (const Process& p : catalog.processes)
    processes.push_back(
        Json::array({p.group, p.pid, p.name, or_null(p.rank), p.is_device, p.usage}));
  for (const Track& track : catalog.tracks) {
    Json ends = Json::array();
    for (const Lane& lane : track.lanes) ends.push_back(lane.last);
    tracks.push_back(Json::array({track.process, track.tid, track.name, track.is_counter, ends}));
  }
  Reported reported = catalog.reported;
  FieldEncoder encoder;
  encoder(reported);
  return dump(Json::array({std::move(labels), processes, tracks, catalog.warnings, catalog.start,
                           catalog.end, catalog.whole_start, catalog.whole_end})) +
         '\n' + encoder.out;
}

std::optional<Catalog> decode(std::string_view text, uint64_t events) try {
  const Json all = Json::parse(text.substr(0, text.find('\n')));
  Catalog catalog{.warnings = all.at(3),
                  .start = all.at(4),
                  .end = all.at(5),
                  .whole_start = all.at(6),
                  .whole_end = all.at(7)};
  FieldDecoder decoder{Cursor(as_bytes(text), text.find('\n') + 1)};
  decoder(catalog.reported);
  bool is_valid = !all.at(0).empty() && decoder.in.ok();
  for (const Json& label : all.at(0)) {
    catalog.labels.push_back({label.at(0), label.at(1), label.at(2)});
    is_valid &= catalog.labels.back().kind <= Kind::core;
  }
  for (const Json& p : all.at(1)) {
    catalog.processes.push_back(
        {p.at(0), p.at(1), p.at(2),
         p.at(3).is_null() ? std::nullopt : std::optional(p.at(3).get<int64_t>()), p.at(4),
         p.at(5)});
  }
  uint64_t first = 0;
  for (const Json& row : all.at(2)) {
    Track& track = catalog.tracks.emplace_back(Track{row.at(0), row.at(1), row.at(2), row.at(3)});
    for (const uint64_t last : row.at(4)) {
      is_valid &= first <= last && track.process < catalog.processes.size();
      track.lanes.push_back({std::exchange(first, last), last});
    }
  }
  return is_valid && first == events ? std::optional(std::move(catalog)) : std::nullopt;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace sonde::trace
