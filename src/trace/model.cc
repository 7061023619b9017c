#include "trace/model.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::trace {

std::string Process::title() const {
  const std::string own = name.empty()               ? (is_device ? "device " : "process ") + pid
                          : is_device || name == pid ? name
                                                     : fmt::format("{} ({})", name, pid);
  return rank ? fmt::format("rank {}: {}", *rank, own) : own;
}

std::string_view direction_of(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"HtoD", "host to device"},
      {"HostToDevice", "host to device"},
      {"HOST_TO_DEVICE", "host to device"},
      {"DtoH", "device to host"},
      {"DeviceToHost", "device to host"},
      {"DEVICE_TO_HOST", "device to host"},
      {"H2D", "host to device"},
      {"D2H", "device to host"},
      {"D2D", "within a device"},
      {"DEVICE_TO_DEVICE", "within a device"},
      {"Fill", "fill"},
      {"DtoD", "within a device"},
      {"DeviceToDevice", "within a device"},
      {"PtoP", "device to device"},
      {"HtoH", "within the host"},
      {"Memset", "fill"}};
  for (const auto& [spelling, direction] : kSpellings) {
    if (name.find(spelling) != std::string_view::npos) return direction;
  }
  return {};
}

}  // namespace sonde::trace
