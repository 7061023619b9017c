#pragma once

#include "base/terminal.h"
#include "devices/topology.h"

namespace sonde::devices {

std::string topology_text(const Topology& topology, const Style& style);
std::string topology_dot(const Topology& topology);
std::string choice_text(const Topology& topology, const Choice& choice);
std::string topology_json(const Topology& topology, const std::optional<Choice>& choice);

}  // namespace sonde::devices
