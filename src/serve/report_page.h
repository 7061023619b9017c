// `sonde report --html`: the viewer's pages and their answers in one file.
#pragma once

#include "job/catalogue.h"
#include "serve/evidence.h"

namespace sonde::serve {

// It has only the lines of source and of logs around those that its pages point to. `baseline`, a
// good run to compare its profile with, may be null.
std::string report_page(Evidence& evidence, Evidence* baseline, job::Language language);

}  // namespace sonde::serve
