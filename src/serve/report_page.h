// `sonde report --html`: the viewer's pages and their answers in one file.
#pragma once

#include "job/catalogue.h"
#include "serve/evidence.h"

namespace sonde::serve {

// It has only the lines of source and of logs around those that its pages point to.
std::string report_page(Evidence& evidence, const std::string& name, job::Language language);

}  // namespace sonde::serve
