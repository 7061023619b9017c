// The page's files, as they were at the build.
#pragma once

#include <string_view>

namespace sonde::serve {

std::string_view page_html();
std::string_view page_style();
std::string_view page_script();

}  // namespace sonde::serve
