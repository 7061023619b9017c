// What users would otherwise script. Each gives tables, which are printed as text or as JSON.
#pragma once

#include "base/table.h"
#include "fatbin/contents.h"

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

// One element of the "images" array for each.
std::string images_json(const Binary& binary, const Images& images,
                        const std::vector<Kernel>& kernels);

}  // namespace sonde::fatbin
