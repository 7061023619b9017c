#include "record/reader.h"

#include "record/values.h"

namespace sonde::record {

bool is_process_file(std::string_view head) {
  return head.starts_with(as_text(bytes_of(FileHeader().magic)));
}

std::vector<Record> read_records(const std::string& path, Bytes content, Warnings& warnings) {
  Cursor cursor(content);
  const auto header = cursor.read<FileHeader>();
  if (!cursor.ok() || !is_process_file(as_text(content))) {
    fail("{}: not a process file, or cut off inside its header", path);
  }
  if (header.version > kVersion) {
    fail("{}: written in format {} by a newer sonde; this one reads up to {}", path, header.version,
         kVersion);
  }
  std::vector<Record> records;
  records.reserve(std::min<size_t>(content.size() / 64, 4096));
  // Snapshots of one process repeat their modules, and comparing is faster than summing.
  std::array<std::pair<uint32_t, Bytes>, 512> checked = {};
  while (!cursor.at_end()) {
    const uint64_t offset = cursor.offset();
    const auto frame = cursor.read<RecordHeader>();
    const Bytes payload = cursor.bytes(frame.size);
    auto& [known_sum, known] = checked[frame.checksum % checked.size()];
    const bool is_repeat =
        !payload.empty() && known_sum == frame.checksum && as_text(known) == as_text(payload);
    if (!cursor.ok() || (!is_repeat && frame.checksum != checksum(payload))) {
      warnings.add(fmt::format("{}: {} at offset {}; the records before it are used", path,
                               cursor.ok() ? "damaged" : "cut off", offset));
      break;
    }
    known_sum = frame.checksum;
    known = payload;
    records.push_back({frame.type, offset, payload});
  }
  return records;
}

std::string without_values(std::string_view content) {
  Cursor cursor(as_bytes(content));
  std::string kept(as_text(cursor.bytes(sizeof(FileHeader))));
  while (!cursor.at_end()) {
    const auto header = cursor.read<RecordHeader>();
    const Bytes payload = cursor.bytes(header.size);
    if (cursor.ok() && !holds_values(header.type))
      kept.append(as_text(bytes_of(header))).append(as_text(payload));
  }
  return kept;
}

}  // namespace sonde::record
