#include "system/memory.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "system/probe.h"

namespace sonde::system {
namespace {

std::string content_of(const std::string& folder, std::string_view name) {
  return try_read_file(join_path(folder, name)).value_or("");
}

record::MemoryAlarm host_memory() {
  const std::string table = content_of("/proc", "meminfo");
  const auto bytes = [&](std::string_view label) {
    std::string_view rest =
        trim(std::string_view(table).substr(std::min(table.find(label), table.size())));
    take_word(rest);
    return parse_integer(take_word(rest)).value_or(0) * 1024;
  };
  const int64_t all = bytes("MemTotal:") + bytes("SwapTotal:");
  return {all - bytes("MemAvailable:") - bytes("SwapFree:"), all};
}

}  // namespace

MemoryGauge::MemoryGauge() {
  int64_t tightest = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto& [folder, is_old] : cgroup_folders("memory")) {
    const auto limit =
        parse_integer(trim(content_of(folder, is_old ? "memory.limit_in_bytes" : "memory.max")));
    if (!limit || *limit > tightest) continue;
    limit_ = tightest = *limit;
    folder_ = folder;
    is_old_ = is_old;
  }
}

record::MemoryAlarm MemoryGauge::read() const {
  const record::MemoryAlarm host = host_memory();
  if (!has_cgroup_limit()) return host;
  const std::string table = '\n' + content_of(folder_, "memory.stat");
  int64_t used =
      parse_integer(trim(content_of(folder_, is_old_ ? "memory.usage_in_bytes" : "memory.current")))
          .value_or(0);
  for (const std::string label : {"active_file ", "inactive_file "})
    used -= number_after(table, (is_old_ ? "\ntotal_" : "\n") + label).value_or(0);
  const bool is_tighter =
      host.limit_bytes == 0 || limit_ - used <= host.limit_bytes - host.used_bytes;
  return is_tighter ? record::MemoryAlarm{std::max<int64_t>(used, 0), limit_, 1} : host;
}

std::optional<int64_t> MemoryGauge::limit_hits() const {
  if (!has_cgroup_limit()) return std::nullopt;
  if (!is_old_) return number_after('\n' + content_of(folder_, "memory.events"), "\nmax ");
  const std::optional<int64_t> hits = parse_integer(trim(content_of(folder_, "memory.failcnt")));
  // With swap accounting, it is the limit of memory and swap together that is reached.
  return hits ? std::optional(
                    *hits +
                    parse_integer(trim(content_of(folder_, "memory.memsw.failcnt"))).value_or(0))
              : hits;
}

}  // namespace sonde::system
