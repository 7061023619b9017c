#include "agent/launches/launch_file.h"

#include <unistd.h>

#include <new>

#include "agent/system.h"

namespace sonde::agent::launches {

bool LaunchFile::open() {
  writer_ = {};
  is_full_ = false;
  size_t end = format::kStacksOffset;
  if (!file_.create(record::kLaunchesSuffix, end + sizeof(record::FileHeader),
                    format::kLargestFile))
    return false;
  put(end, bytes_of(record::FileHeader()));
  auto* own = new (file_.data()) format::Header{.used = static_cast<uint32_t>(end),
                                                .pid = own_pid(),
                                                .machine = kMachine.elf_machine,
                                                .placement = record::own_placement()};
  gethostname(own->host.data(), own->host.size() - 1);
  return true;
}

void LaunchFile::put(size_t& end, Bytes bytes) {
  std::ranges::copy(bytes, file_.data() + end);
  end += bytes.size();
}

// Nodes are numbered by their order, so nothing may follow a record that was left out.
void LaunchFile::append(record::Type type, Bytes record, std::initializer_list<Bytes> tail) {
  size_t start = header().used;
  const size_t content = start + sizeof(record::RecordHeader);
  size_t size = record.size();
  for (const Bytes part : tail) size += part.size();
  is_full_ = is_full_ || !file_.reach(content + size);
  if (is_full_) return;
  size_t end = content;
  put(end, record);
  for (const Bytes part : tail) put(end, part);
  const uint32_t checksum = record::checksum(as_bytes({file_.data() + content, size}));
  put(start, bytes_of(record::RecordHeader{type, static_cast<uint32_t>(size), checksum}));
  std::atomic_ref(header().used).store(end, std::memory_order_release);
}

}  // namespace sonde::agent::launches
