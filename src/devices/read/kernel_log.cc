#include "devices/read/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "devices/xid.h"

namespace sonde::devices {
namespace {

constexpr size_t kBusLength = 10;

std::string_view amd_event(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
  // The driver also logs counts of no errors.
  if (has("uncorrectable hardware error") && !has(" 0 uncorrectable")) return kUncorrectable;
  if (has("GPU reset begin")) return kWasReset;
  return has("page fault (") && !has("] retry page fault") ? kPageFault : "";
}

int gravity(std::string_view event) {
  return event == kUncorrectable ? 3 : event == kWasReset ? 2 : event == kPageFault ? 1 : 0;
}

}  // namespace

// "4,1021,9310482,-;NVRM: Xid (PCI:0000:3b:00): 79, ...". From 8 on, the first number shows a line
// that a program wrote.
std::optional<DriverLine> parse_driver_line(std::string_view line) {
  const size_t text = line.find(';');
  if (text == line.npos || parse_integer(line.substr(0, line.find(','))).value_or(8) >= 8)
    return std::nullopt;
  line.remove_prefix(text + 1);
  DriverLine found;
  if (take_prefix(line, "NVRM: Xid (PCI:")) {
    const size_t number = line.find("): ");
    if (number == line.npos) return std::nullopt;
    found.xid =
        parse_integer(line.substr(number + 3, line.find(',', number) - number - 3)).value_or(0);
  } else if (take_prefix(line, "amdgpu ")) {
    found.event = amd_event(line);
  }
  if (line.size() < kBusLength || (found.xid <= 0 && found.event.empty())) return std::nullopt;
  found.bus = line.substr(0, kBusLength);
  return found;
}

KernelLog::KernelLog()
    : log_(open((environment("HWLOC_FSROOT") + "/dev/kmsg").c_str(),
                O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (log_ && lseek(log_.get(), 0, SEEK_END) < 0) log_ = Descriptor();
}

// EPIPE says that lines were overwritten before they were read.
void KernelLog::read_new_lines() {
  constexpr int kMostAtOnce = 100'000;
  std::array<char, 8192> buffer;
  for (int i = 0; log_ && i < kMostAtOnce; ++i) {
    const ssize_t size = read(log_.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EPIPE) continue;
    if (size <= 0) return;
    for (const std::string_view text : split_lines({buffer.data(), static_cast<size_t>(size)})) {
      const std::optional<DriverLine> line = parse_driver_line(text);
      if (!line) continue;
      DriverLine& known = gravest_[line->bus];
      if (xid_of(line->xid).blame > xid_of(known.xid).blame) known.xid = line->xid;
      if (gravity(line->event) > gravity(known.event)) known.event = line->event;
    }
  }
}

void KernelLog::add_to(Devices& devices) {
  read_new_lines();
  for (Device& device : devices) {
    const auto found = gravest_.find(device.bus_id.substr(0, kBusLength));
    if (found == gravest_.end()) continue;
    const auto own = static_cast<int64_t>(device.xid.value_or(0));
    if (xid_of(found->second.xid).blame > xid_of(own).blame) device.xid = found->second.xid;
    device.logged_event = found->second.event;
  }
}

}  // namespace sonde::devices
