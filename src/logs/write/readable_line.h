// A line of a log as a page shows it.
#pragma once

#include <string>
#include <string_view>

namespace sonde::logs {

// Without colours, and with only the last state of a progress bar. What else a carriage return has
// parted stands on lines of its own. A very long part loses its middle, and says so.
std::string readable_line(std::string_view line);

}  // namespace sonde::logs
