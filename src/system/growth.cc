#include "system/growth.h"

#include <algorithm>

namespace sonde::system {

// Going back from the peak, the rise began where the size had stood for a quarter of the time that
// it then took.
Growth last_growth(const Process& process) {
  const auto bytes = [&](size_t i) {
    return std::clamp<int64_t>(process.samples[i].resident_bytes, 0, INT64_MAX / 4);
  };
  const auto time = [&](size_t i) {
    return static_cast<double>(process.times_ns[i] - process.times_ns[0]);
  };
  size_t peak = 0;
  for (size_t i = 0; i < process.samples.size(); ++i) peak = bytes(i) > bytes(peak) ? i : peak;
  size_t first = 0;
  size_t rest_end = peak;  // The last sample of a stretch of nearly one size.
  for (size_t i = peak; i-- > 0 && first == 0;) {
    const int64_t rise = bytes(peak) - bytes(rest_end);
    if (std::abs(bytes(rest_end) - bytes(i)) > std::max(rise, bytes(peak) / 4) / 32) {
      rest_end = i;
    } else if (rise > bytes(peak) / 10 && rest_end - i >= 3 &&
               time(rest_end) - time(i) > (time(peak) - time(rest_end)) / 4) {
      first = rest_end;
    }
  }
  return {process.times_ns[first], process.times_ns[peak], bytes(first), bytes(peak)};
}

}  // namespace sonde::system
