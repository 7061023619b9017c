// What users would otherwise script. Each gives tables, which are printed as text or as JSON.
#pragma once

#include "base/json_writer.h"
#include "base/table.h"
#include "fatbin/read/contents.h"

namespace sonde::fatbin {

struct Findings {
  std::string verdict;  // A sentence; may be empty.
  std::vector<Table> tables;
  bool fails_check = false;
};

// From the containers' headers alone.
Findings summarize(const Images& images);

Findings measure_sizes(const Images& images, const std::vector<Kernel>& kernels);
Findings check_device(const Images& images, const std::vector<Kernel>& kernels,
                      const std::string& device);
Findings find_spills(const std::vector<Kernel>& kernels);
Findings compare(const std::vector<Kernel>& before, const std::vector<Kernel>& after);

// One JSON object for each image.
void write_images(const Binary& binary, const Images& images, const std::vector<Kernel>& kernels,
                  JsonWriter& out);

}  // namespace sonde::fatbin
