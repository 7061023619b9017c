// A node's device samples: a CSV file with a row for each device and time. An empty cell is
// unknown.
#pragma once

#include "record/layout.h"

namespace sonde::record {

// Each column from "utilization" to "Xid" is a number, with its unit in its name. Older files end
// with the ECC errors.
constexpr std::string_view kDevicesHeader =
    "time_ns,host,device,name,health,utilization [%],memory used [MiB],memory total [MiB],"
    "temperature [C],alert temperature [C],power [W],frequency [MHz],uncorrected ECC errors,"
    "link errors,Xid,slowed by,problem,logged event\n";

}  // namespace sonde::record
