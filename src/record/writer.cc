#include "record/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace sonde::record {

void Writer::append(Type type, std::string_view payload) {
  const RecordHeader header{type, static_cast<uint32_t>(payload.size()),
                            checksum(as_bytes(payload))};
  content_.append(as_text(bytes_of(header))).append(payload);
}

std::string process_file_name(std::string_view host, int64_t pid) {
  std::string safe(host);
  std::ranges::replace_if(safe, [](char c) { return c == '/' || c <= ' '; }, '_');
  return fmt::format("{}-{}-{}{}", safe, pid, std::random_device()(), kProcessSuffix);
}

}  // namespace sonde::record
