#include "devices/write/samples.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/csv.h"
#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "record/devices.h"

namespace sonde::devices {
namespace {

// Drops every second round of samples, but none of the newest quarter.
void thin_out(const std::string& path, size_t size) {
  const std::string content = read_file(path, 2 * size);
  std::string kept;
  std::string_view time;
  size_t round = 0;
  for (const std::string_view line : split_lines(content)) {
    if (const std::string_view own = line.substr(0, line.find(','));
        std::exchange(time, own) != own)
      ++round;
    const bool is_new = static_cast<size_t>(line.data() - content.data()) > size / 4 * 3;
    if (!line.empty() && (round == 1 || round % 2 == 0 || is_new)) kept.append(line) += '\n';
  }
  write_atomically(path, kept, 0600);
}

}  // namespace

std::string sample_rows(const Devices& devices) {
  std::string rows;
  const int64_t time = wall_clock_ns();
  for (const Device& device : devices) {
    rows += fmt::format("{},{},{},{},{}", time, csv_field(host_name()), device.index,
                        csv_field(printable(device.name)), device.health_name());
    for (const Reading value :
         {device.utilization, scaled(device.memory_used, 1 / kMiB),
          scaled(device.memory_total, 1 / kMiB), device.temperature, device.alert_temperature,
          device.power, device.frequency, device.ecc_uncorrected, device.link_errors, device.xid})
      rows += value ? fmt::format(",{:.10g}", *value) : ",";
    rows += fmt::format(",{},{},{}\n", device.slowed_by, csv_field(printable(device.problem)),
                        device.logged_event);
  }
  return rows;
}

void append_samples(const std::string& path, const std::string& rows, size_t limit) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const std::string text = std::string(size == 0 ? record::kDevicesHeader : "") + rows;
  if (!file || !write_all(file.get(), text)) fail_errno(path, "write");
  if (size + text.size() > limit) thin_out(path, size + text.size());
}

}  // namespace sonde::devices
