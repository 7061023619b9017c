#include "devices/write/topology_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

constexpr std::string_view kLegend =
    "LOC itself; PIX through one PCIe switch; PXB through several; PHB through a host bridge;\n"
    "NODE between host bridges of one NUMA node; SYS between NUMA nodes.\n";

std::vector<const Endpoint*> endpoints_of(const Topology& topology) {
  std::vector<const Endpoint*> all;
  for (const auto* list : {&topology.devices, &topology.adapters}) {
    for (const Endpoint& endpoint : *list) all.push_back(&endpoint);
  }
  return all;
}

std::string relation_name(const Endpoint& a, const Endpoint& b) {
  return std::string(kRelationNames[static_cast<size_t>(relation(a, b))]);
}

std::string link_name(const std::optional<Link>& link) {
  if (!link) return {};
  if (link->kind == Link::Kind::nvlink) return fmt::format("NV{}", link->count);
  return link->hops == 1 ? "XGMI" : fmt::format("XGMI:{}", link->hops);
}

std::string set_text(const std::vector<int64_t>& numbers) {
  return numbers.empty() ? "N/A" : number_set(numbers);
}

Table pcie_table(const Topology& topology) {
  const std::vector<const Endpoint*> all = endpoints_of(topology);
  Table table{"", "", {""}};
  for (const Endpoint* a : all) {
    table.columns.push_back(a->name);
    std::vector<Cell>& row = table.rows.emplace_back(1, a->name);
    for (const Endpoint* b : all) row.emplace_back(relation_name(*a, *b));
    row.insert(row.end(), {set_text(a->cpus), set_text(a->numa)});
  }
  table.columns.insert(table.columns.end(), {"CPU Affinity", "NUMA Affinity"});
  return table;
}

Table link_table(const Topology& topology) {
  Table table{
      "", "Links (NV# is that many NVLinks, also through switches; XGMI:# is # hops)", {""}};
  bool has_link = false;
  for (const Endpoint& a : topology.devices) {
    table.columns.push_back(a.name);
    std::vector<Cell>& row = table.rows.emplace_back(1, a.name);
    for (const Endpoint& b : topology.devices) {
      row.emplace_back(&a == &b ? "LOC" : link_name(link_between(a, b)));
      has_link |= link_between(a, b).has_value();
    }
  }
  return has_link ? table : Table();
}

Json endpoint_json(const Endpoint& endpoint) {
  return {{"name", endpoint.name},
          {"model", or_null(endpoint.model)},
          {"bus_id", or_null(endpoint.bus_id)},
          {"cpus", or_null(number_set(endpoint.cpus))},
          {"numa", endpoint.numa.size() == 1 ? Json(endpoint.numa[0]) : Json()},
          {"narrow_link", or_null(endpoint.narrow_link)}};
}

Json relations_json(const Endpoint& from, const std::vector<Endpoint>& others) {
  Json row = Json::array();
  for (const Endpoint& to : others)
    row.push_back(relation(from, to) == Relation::unknown ? Json() : Json(relation_name(from, to)));
  return row;
}

}  // namespace

std::string topology_text(const Topology& topology, const Style& style) {
  Table names{"", "", {"", "Bus-Id", "Name"}};
  std::string flags;
  for (const Endpoint* endpoint : endpoints_of(topology)) {
    names.rows.push_back({endpoint->name, endpoint->bus_id, endpoint->model});
    if (!endpoint->narrow_link.empty())
      flags += style.alarm(fmt::format("{}: {}.", endpoint->name, endpoint->narrow_link)) + '\n';
  }
  std::string text;
  for (const std::string& part :
       {pcie_table(topology).text(style), link_table(topology).text(style), names.text(style),
        std::string(names.rows.empty() ? "" : kLegend), flags}) {
    if (!part.empty()) text += (text.empty() ? "" : "\n") + part;
  }
  return text;
}

std::string topology_dot(const Topology& topology) {
  std::string text = "strict graph topology {\n  rankdir=LR; node [shape=box];\n";
  std::set<std::string> lines;
  const auto add = [&](const std::string& line) {
    if (lines.insert(line).second) text += "  " + line + ";\n";
  };
  for (const Endpoint* endpoint : endpoints_of(topology)) {
    std::string above = "NUMA " + set_text(endpoint->numa);
    add(fmt::format(R"("{0}" [label="{0}\nCPUs {1}"])", above, set_text(endpoint->cpus)));
    for (const std::string& bridge : endpoint->bridges) {
      add(fmt::format(R"("{}" [shape=plaintext, fontsize=9])", bridge));
      add(fmt::format(R"("{}" -- "{}")", std::exchange(above, bridge), bridge));
    }
    add(fmt::format(R"({0} [label="{0}\n{1}", style=filled, fillcolor={2}])", endpoint->name,
                    dot_escaped(endpoint->model),
                    endpoint->narrow_link.empty() ? "lightblue" : "salmon"));
    add(fmt::format(R"("{}" -- {})", above, endpoint->name));
  }
  for (const Endpoint& a : topology.devices) {
    std::map<std::string, Link> bundles;
    for (const Link& link : a.links) {
      if (auto [at, is_new] = bundles.try_emplace(link.peer, link); !is_new)
        at->second.count += link.count;
    }
    for (const auto& [peer, link] : bundles) {
      const auto b = std::ranges::find(topology.devices, peer, &Endpoint::bus_id);
      if (!peer.empty() && b == topology.devices.end()) continue;
      add(fmt::format(R"({} -- {} [label="{}", color=darkgreen, constraint={}])", a.name,
                      peer.empty() ? "NVSwitch" : b->name, link_name(link), peer.empty()));
    }
  }
  return text + "}\n";
}

std::string choice_text(const Topology& topology, const Choice& choice) {
  const Endpoint* adapter = choice.adapter ? &topology.adapters[*choice.adapter] : nullptr;
  return fmt::format(
      "Devices: {}\nCPUs: {}\nAdapter: {}\n", fmt::join(choice.devices, ","), set_text(choice.cpus),
      adapter != nullptr ? fmt::format("{} ({})", printable(adapter->model), adapter->name)
                         : "N/A");
}

std::string topology_json(const Topology& topology, const std::optional<Choice>& choice) {
  Json result = {{"devices", Json::array()},
                 {"pcie", Json::array()},
                 {"links", Json::array()},
                 {"adapters", Json::array()}};
  for (const Endpoint& a : topology.devices) {
    result["devices"].push_back(endpoint_json(a));
    result["pcie"].push_back(relations_json(a, topology.devices));
    Json& links = result["links"].emplace_back(Json::array());
    for (const Endpoint& b : topology.devices)
      links.push_back(or_null(link_name(link_between(a, b))));
  }
  for (const Endpoint& adapter : topology.adapters) {
    result["adapters"].emplace_back(endpoint_json(adapter))["pcie"] =
        relations_json(adapter, topology.devices);
  }
  if (choice) {
    result["pick"] = {{"devices", choice->devices},
                      {"cpus", or_null(number_set(choice->cpus))},
                      {"adapter", or_null(choice->adapter)}};
  }
  result["warnings"] = topology.warnings;
  return dump(result) + '\n';
}

}  // namespace sonde::devices
