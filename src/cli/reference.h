// Manual pages and shell completion, made from the commands' own declarations.
#pragma once

#include "cli/command.h"

namespace sonde::cli {

std::string overview_page();
std::string manual_page(const Command& command);
std::string page_name(const Command& command);

std::string bash_completion();
std::string zsh_completion();

}  // namespace sonde::cli
