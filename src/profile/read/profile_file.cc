#include "profile/read/profile_file.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "record/reader.h"

namespace sonde::profile {
namespace {

using record::Type;

void read_module(Cursor cursor, ProfileFile& file) {
  const auto raw = cursor.read<record::Module>();
  ProfileFile::Module& module = file.modules.emplace_back();
  module.start = raw.start;
  module.bias = raw.fingerprint != 0 ? raw.bias : raw.start;
  module.binary.fingerprint = raw.fingerprint;
  module.binary.build_id = to_hex(cursor.bytes(raw.build_id_size));
  module.binary.path = cursor.string();
}

void read_image(Cursor cursor, ProfileFile& file) {
  if (file.modules.empty() || cursor.read<record::ModuleImage>().start != file.modules.back().start)
    return;
  file.modules.back().binary.image =
      Blob::of(std::string(as_text(cursor.bytes(cursor.remaining()))));
}

void read_nodes(Cursor cursor, ProfileFile& file) {
  while (cursor.remaining() >= sizeof(record::ProfileNode)) {
    auto node = cursor.read<record::ProfileNode>();
    if (node.parent >= file.nodes.size()) node.parent = record::kNoParent;
    file.nodes.push_back(node);
  }
  file.counts.resize(file.nodes.size());
  file.peaks.resize(file.nodes.size());
}

void read_counts(Cursor cursor, std::vector<uint64_t>& counts) {
  constexpr uint64_t kMostSamples = uint64_t{1} << 44;
  while (cursor.remaining() >= sizeof(record::ProfileCount)) {
    const auto [node, samples] = cursor.read<record::ProfileCount>();
    if (node < counts.size()) counts[node] = std::min(samples, kMostSamples);
  }
}

}  // namespace

ProfileFile parse_profile_file(const std::string& path, Bytes content, Warnings& warnings) {
  ProfileFile file;
  for (const record::Record& record : record::read_records(path, content, warnings)) {
    Cursor cursor(record.payload);
    if (record.type == Type::module) read_module(cursor, file);
    if (record.type == Type::module_image) read_image(cursor, file);
    if (record.type == Type::profile_names) file.names += as_text(record.payload);
    if (record.type == Type::profile_nodes) read_nodes(cursor, file);
    if (record.type == Type::profile_counts) read_counts(cursor, file.counts);
    if (record.type == Type::heap_peaks) read_counts(cursor, file.peaks);
    if (record.type == Type::heap_totals) file.heap = cursor.read<record::HeapTotals>();
    if (record.type == Type::profile_totals) file.totals = cursor.read<record::ProfileTotals>();
    if (record.type == Type::profile_span) file.span = cursor.read<record::ProfileSpan>();
    if (record.type == Type::placement) file.placement = cursor.read<record::PlacementRecord>();
    if (record.type != Type::process) continue;
    file.process = cursor.read<record::Process>();
    file.host = cursor.string();
    file.program = cursor.string();
  }
  constexpr int64_t kLongestPeriod = int64_t{1} << 40;
  if (file.heap) file.totals = {.lost = file.heap->lost};
  if (!file.heap && (file.totals.period_ns <= 0 || file.totals.period_ns > kLongestPeriod))
    fail("{}: it holds no profile", path);
  return file;
}

void keep_between(ProfileFile& file, const record::ProfileSpan& span, const std::string& path,
                  Bytes slices, Warnings& warnings) {
  const auto part_of = [&](const record::ProfileSpan& slice) {
    const auto length = [](int64_t begin, int64_t end) {
      return static_cast<double>(end) - static_cast<double>(begin);
    };
    const double inside =
        length(std::max(slice.begin_ns, span.begin_ns), std::min(slice.end_ns, span.end_ns));
    return std::clamp(inside / std::max(length(slice.begin_ns, slice.end_ns), 1.0), 0.0, 1.0);
  };
  std::vector<double> kept(file.counts.size());
  record::ProfileSpan slice{0, file.span.begin_ns};
  for (const record::Record& record : slices.empty()
                                          ? std::vector<record::Record>()
                                          : record::read_records(path, slices, warnings)) {
    Cursor cursor(record.payload);
    if (record.type == Type::profile_span) slice = cursor.read<record::ProfileSpan>();
    while (record.type == Type::profile_counts &&
           cursor.remaining() >= sizeof(record::ProfileCount)) {
      const auto [node, samples] = cursor.read<record::ProfileCount>();
      if (node >= kept.size()) continue;
      const uint64_t count = std::min(samples, file.counts[node]);
      kept[node] += part_of(slice) * static_cast<double>(count);
      file.counts[node] -= count;
    }
  }
  // Fractions are carried on, or the many stacks that have one sample would all be rounded alike.
  double carried = 0.5;
  for (size_t i = 0; i < kept.size(); ++i) {
    carried +=
        kept[i] + part_of({slice.end_ns, file.span.end_ns}) * static_cast<double>(file.counts[i]);
    file.counts[i] = static_cast<uint64_t>(carried);
    carried -= std::floor(carried);
  }
}

}  // namespace sonde::profile
