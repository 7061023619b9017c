#include "record/reader.h"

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
  while (!cursor.at_end()) {
    const uint64_t offset = cursor.offset();
    const auto frame = cursor.read<RecordHeader>();
    const Bytes payload = cursor.bytes(frame.size);
    if (!cursor.ok() || frame.checksum != checksum(payload)) {
      warnings.add(fmt::format("{}: {} at offset {}; the records before it are used", path,
                               cursor.ok() ? "damaged" : "cut off", offset));
      break;
    }
    records.push_back({frame.type, offset, payload});
  }
  return records;
}

}  // namespace sonde::record
