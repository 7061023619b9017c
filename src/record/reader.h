#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "record/format.h"

namespace sonde::record {

struct Record {
  Type type = {};
  uint64_t offset = 0;
  Bytes payload;
};

// Whether a file that starts with `head` is a process file.
bool is_process_file(std::string_view head);

// The whole records of a process file. Damage ends the list, with a warning. Throws Error if the
// content is no process file or comes from a newer sonde.
std::vector<Record> read_records(const std::string& path, Bytes content, Warnings& warnings);

// A process file without the records that hold the job's data, and without a torn tail.
std::string without_values(std::string_view content);

}  // namespace sonde::record
