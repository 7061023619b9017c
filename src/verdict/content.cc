#include "verdict/content.h"

#include <unordered_map>

#include "base/parallel.h"
#include "comm/read/flight_dump.h"
#include "logs/read/sources.h"
#include "record/layout.h"
#include "stacks/read/inputs.h"

namespace sonde::verdict {
namespace {

// Each record's name has a dash, after its host; "stack.trace" is someone else's file.
bool is_named_as_record(std::string_view name) {
  return record::part_of(name) != record::Part::foreign && name.find('-') != name.npos;
}

bool is_known_by_name(std::string_view name) {
  return is_named_as_record(name) || stacks::has_dump_name(name) ||
         (logs::has_data_name(name) && !without_compression(name).ends_with(".bin"));
}

bool has_flight_name(std::string_view name) {
  return record::part_of(name) == record::Part::foreign &&
         comm::rank_in_name(without_compression(name));
}

// The files whose names differ only in digits, such as the logs of all ranks.
struct NameSeries {
  size_t count = 0;
  bool has_dump = false;
};

std::string series_name(std::string_view name) {
  std::string letters(name);
  std::erase_if(letters, [](char c) { return c >= '0' && c <= '9'; });
  return letters;
}

}  // namespace

Content content_of(const File& file, bool dumps_only) {
  const std::string_view name = base_name(file.name());
  if (is_known_by_name(name)) return Content::other;
  const std::string head = file.head(4096);
  const stacks::DumpSign sign = stacks::dump_sign(head);
  if (sign == stacks::DumpSign::whole) return Content::dump;
  // sonde has its own record of a job whose output it kept.
  const bool is_own_log =
      series_name(name) == series_name(record::output_name(0)) || name == record::output_name(-1);
  if (sign == stacks::DumpSign::quoted && dumps_only && !is_own_log) return Content::dump;
  return has_flight_name(name) && comm::looks_like_flight(head) ? Content::flight : Content::other;
}

std::vector<Content> contents_of(const std::string& folder, const std::vector<std::string>& names,
                                 bool dumps_only) {
  constexpr size_t kSample = 256;
  std::vector<Content> contents(names.size(), Content::other);
  const auto read = [&](const std::vector<size_t>& chosen) {
    parallel_slices(chosen.size(), 64, [&](size_t first, size_t last) {
      for (const size_t i : std::span(chosen).subspan(first, last - first)) {
        if (!has_packed_name(names[i]))
          contents[i] = content_of(join_path(folder, names[i]), dumps_only);
      }
    });
  };
  std::unordered_map<std::string, NameSeries> all_series;
  std::vector<NameSeries*> series(names.size());
  std::vector<size_t> sample;
  std::vector<size_t> rest;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string_view name = base_name(names[i]);
    if (is_named_as_record(name)) continue;
    series[i] = &all_series[series_name(name)];
    // Any core dump may be the only one among its namesakes, and any rank's flight recorder.
    const bool is_sampled =
        ++series[i]->count <= kSample || has_flight_name(name) || name.find("core") != name.npos;
    (is_sampled ? sample : rest).push_back(i);
  }
  read(sample);
  for (const size_t i : sample) series[i]->has_dump |= contents[i] == Content::dump;
  std::erase_if(rest, [&](size_t i) { return !series[i]->has_dump; });
  read(rest);
  return contents;
}

}  // namespace sonde::verdict
