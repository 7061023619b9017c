#include "record/writer.h"

#include <fmt/core.h>

#include <random>

#include "record/secrets.h"

namespace sonde::record {

void Writer::append(Type type, Bytes record, std::initializer_list<Bytes> tail) {
  std::string payload(as_text(record));
  for (const Bytes part : tail) payload += as_text(part);
  const RecordHeader header{type, static_cast<uint32_t>(payload.size()),
                            checksum(as_bytes(payload))};
  content_.append(as_text(bytes_of(header))).append(payload);
}

void Writer::introduce(const Process& process, const std::string& host, const std::string& program,
                       const std::vector<std::string>& command) {
  std::string words;
  for (const std::string& word : command) words += word + '\0';
  hide_passwords(words);
  add(process, {terminated(host), terminated(program), as_bytes(words)});
}

std::string process_file_name(std::string_view host, int64_t pid) {
  return fmt::format("{}{}-{}{}", host_prefix(host), pid, std::random_device()(), kProcessSuffix);
}

}  // namespace sonde::record
