#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "devices/read/pci.h"
#include "devices/topology.h"

namespace sonde::devices {
namespace {

constexpr size_t kMostEndpoints = 512;

using Machine = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// Null if it cannot be loaded.
Machine load(const std::optional<std::string>& xml) {
  // Its plugins would start OpenCL and connect to X displays.
  setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 1);
  hwloc_topology_t raw = nullptr;
  hwloc_topology_init(&raw);
  Machine machine(raw, hwloc_topology_destroy);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if ((xml && hwloc_topology_set_xmlbuffer(raw, xml->c_str(), xml->size() + 1) != 0) ||
      hwloc_topology_load(raw) != 0)
    machine.reset();
  return machine;
}

std::vector<int64_t> numbers_of(hwloc_const_bitmap_t set) {
  constexpr size_t kMost = 1 << 16;
  std::vector<int64_t> numbers;
  for (int i = -1; numbers.size() < kMost && (i = hwloc_bitmap_next(set, i)) >= 0;)
    numbers.push_back(i);
  return numbers;
}

bool is_pci(hwloc_obj_t object) {
  return object != nullptr && object->type == HWLOC_OBJ_PCI_DEVICE;
}

PciIds ids_of(hwloc_obj_t object) {
  const auto& pci = object->attr->pcidev;
  return {pci.class_id, pci.vendor_id, pci.device_id};
}

std::string bus_id_of(hwloc_obj_t object) {
  const auto& pci = object->attr->pcidev;
  return bus_id(pci.domain, pci.bus, pci.dev, pci.func);
}

std::string bridge_name(hwloc_obj_t bridge) {
  if (bridge->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) return bus_id_of(bridge);
  const auto& below = bridge->attr->bridge.downstream.pci;
  return fmt::format("{:04x}:{:02x}", below.domain, below.secondary_bus);
}

std::vector<hwloc_obj_t> system_devices_of(hwloc_obj_t object) {
  std::vector<hwloc_obj_t> children;
  for (hwloc_obj_t child = object->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type == HWLOC_OBJ_OS_DEVICE && child->name != nullptr) children.push_back(child);
  }
  return children;
}

// The number in a name such as nvml3; the vendor's order need not be that of the bus.
std::optional<int64_t> vendor_number(hwloc_obj_t object) {
  for (const char* prefix : {"nvml", "rsmi", "cuda", "accel"}) {
    for (hwloc_obj_t child : system_devices_of(object)) {
      if (std::string_view name = child->name; take_prefix(name, prefix)) return take_integer(name);
    }
  }
  return std::nullopt;
}

Endpoint endpoint_of(const Machine& machine, hwloc_obj_t object) {
  hwloc_obj_t place = hwloc_get_non_io_ancestor_obj(machine.get(), object);
  Endpoint endpoint{.model = ids_of(object).name(),
                    .bus_id = bus_id_of(object),
                    .cpus = numbers_of(place->cpuset),
                    .numa = numbers_of(place->nodeset),
                    .gigabytes_per_second = object->attr->pcidev.linkspeed};
  for (hwloc_obj_t up = object->parent; up != place; up = up->parent) {
    if (up->type == HWLOC_OBJ_BRIDGE)
      endpoint.bridges.insert(endpoint.bridges.begin(), bridge_name(up));
  }
  if (endpoint.bridges.empty()) endpoint.bridges.push_back(endpoint.bus_id.substr(0, 7));
  for (hwloc_obj_t child : system_devices_of(object)) {
    if (const char* model = hwloc_obj_get_info_by_name(child, "GPUModel")) endpoint.model = model;
  }
  return endpoint;
}

std::vector<hwloc_obj_t> pci_devices_of(const Machine& machine) {
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_pcidev(machine.get(), at)) != nullptr;)
    objects.push_back(at);
  return objects;
}

std::vector<Endpoint> find_adapters(const Machine& machine) {
  constexpr uint64_t kNetwork = 0x02, kInfiniBand = 0x0c06;
  std::vector<Endpoint> adapters;
  for (hwloc_obj_t object : pci_devices_of(machine)) {
    const PciIds ids = ids_of(object);
    if ((ids.kind >> 8 != kNetwork && ids.kind != kInfiniBand) || ids.is_accelerator()) continue;
    Endpoint adapter = endpoint_of(machine, object);
    adapter.name = fmt::format("NIC{}", adapters.size());
    adapter.model = fmt::format("{:04x}:{:04x}", ids.vendor, ids.device);
    for (hwloc_obj_t child : system_devices_of(object)) {
      if (adapter.has_rdma) break;
      adapter.has_rdma = child->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS;
      adapter.model = child->name;
    }
    if (adapters.size() < kMostEndpoints) adapters.push_back(std::move(adapter));
  }
  return adapters;
}

using Matrix = std::map<std::pair<std::string, std::string>, int64_t>;

// By the bus ids of accelerators. All switches count as one, with an empty id.
Matrix read_matrix(const Machine& machine, const char* name) {
  hwloc_distances_s* distances = nullptr;
  unsigned count = 1;
  if (hwloc_distances_get_by_name(machine.get(), name, &count, &distances, 0) != 0 || count == 0)
    return {};
  std::vector<std::optional<std::string>> ids;
  for (hwloc_obj_t object : std::span(distances->objs, distances->nbobjs)) {
    if (object != nullptr && object->type == HWLOC_OBJ_OS_DEVICE) object = object->parent;
    ids.emplace_back();
    if (is_pci(object)) ids.back() = ids_of(object).is_accelerator() ? bus_id_of(object) : "";
  }
  Matrix matrix;
  for (size_t i = 0; i < ids.size() * ids.size(); ++i) {
    const auto &from = ids[i / ids.size()], &to = ids[i % ids.size()];
    if (from && to && from != to && distances->values[i] > 0)
      matrix[{*from, *to}] +=
          static_cast<int64_t>(std::min<uint64_t>(distances->values[i], 1 << 30));
  }
  hwloc_distances_release(machine.get(), distances);
  return matrix;
}

// hwloc keeps MB/s. A link has 20,000 in its first generation, 25,000 up to its fourth, which has
// 18 links at most, and then 50,000.
int64_t count_nvlinks(int64_t bandwidth) {
  return std::max<int64_t>(1, bandwidth / (bandwidth > 18 * 25000   ? 50000
                                           : bandwidth % 25000 == 0 ? 25000
                                                                    : 20000));
}

void add_links(const Machine& machine, std::vector<Endpoint>& devices) {
  const auto add = [&](const std::string& from, const Link& link) {
    const auto device = std::ranges::find(devices, from, &Endpoint::bus_id);
    if (device != devices.end()) device->links.push_back(link);
  };
  for (const auto& [ends, bandwidth] : read_matrix(machine, "NVLinkBandwidth"))
    add(ends.first, {Link::Kind::nvlink, ends.second, count_nvlinks(bandwidth)});
  Matrix hops = read_matrix(machine, "XGMIHops");
  for (const auto& [ends, bandwidth] : read_matrix(machine, "XGMIBandwidth"))
    add(ends.first, {Link::Kind::xgmi, ends.second, 1, std::max<int64_t>(1, hops[ends])});
}

Topology surroundings_of(const Machine& machine) {
  return {.adapters = find_adapters(machine),
          .allowed_cpus = numbers_of(hwloc_topology_get_allowed_cpuset(machine.get()))};
}

Topology parse(const std::string& path, const std::string& xml) {
  const Machine machine = load(xml);
  if (!machine)
    fail("{}: hwloc cannot read it; lstopo --whole-io FILE.xml makes such a file", path);
  std::vector<hwloc_obj_t> objects = pci_devices_of(machine);
  std::erase_if(objects, [](hwloc_obj_t object) {
    return !ids_of(object).is_accelerator() && !vendor_number(object);
  });
  if (objects.size() > kMostEndpoints) fail("{}: more than {} devices", path, kMostEndpoints);
  std::ranges::stable_sort(objects, {}, [](hwloc_obj_t object) {
    return std::tuple(ids_of(object).vendor, vendor_number(object).value_or(INT64_MAX),
                      bus_id_of(object));
  });
  Topology topology = surroundings_of(machine);
  for (hwloc_obj_t object : objects) {
    topology.devices.push_back(endpoint_of(machine, object));
    topology.devices.back().name = fmt::format("GPU{}", topology.devices.size() - 1);
  }
  add_links(machine, topology.devices);
  return topology;
}

// hwloc trusts its XML, and aborts on some damage, so a child tries it first.
bool survives(const std::string& xml) {
  return succeeds_in_child([&] {
    try {
      parse("", xml);
    } catch (const Error&) {
      return true;  // The parent will say what is wrong.
    }
    return true;
  });
}

}  // namespace

Topology read_topology(const std::string& path, std::string_view xml) {
  std::string plain;
  for (const std::string_view line : split_lines(xml)) {
    if (!trim(line).empty()) plain.append(trim(line)) += '\n';
  }
  if (plain.find("<topology version=\"3") != std::string::npos && HWLOC_API_VERSION < 0x30000)
    fail("{}: this is hwloc 3's format; export it with lstopo --export-xml-flags v2", path);
  if (!survives(plain)) fail("{}: this topology is damaged", path);
  return parse(path, plain);
}

Topology read_own_topology(const std::vector<Device>& devices) {
  const Machine machine = load(std::nullopt);
  if (!machine) fail("hwloc cannot read this machine's topology");
  Topology topology = surroundings_of(machine);
  for (const Device& device : devices) {
    hwloc_obj_t object = hwloc_get_pcidev_by_busidstring(machine.get(), device.bus_id.c_str());
    Endpoint endpoint = object != nullptr ? endpoint_of(machine, object) : Endpoint();
    endpoint.name = fmt::format("GPU{}", device.index);
    endpoint.model = device.name;
    endpoint.bus_id = device.bus_id;
    endpoint.links = device.links;
    endpoint.is_usable = device.health == Health::ok || device.health == Health::unmanaged;
    endpoint.narrow_link = find_narrow_link(device);
    if (!endpoint.is_usable) {
      topology.warnings.push_back(
          fmt::format("{} is {}: {}", endpoint.name, device.health_name(), device.problem));
    }
    topology.devices.push_back(std::move(endpoint));
  }
  for (Endpoint& adapter : topology.adapters)
    adapter.narrow_link = find_narrow_link({.bus_id = adapter.bus_id});
  return topology;
}

}  // namespace sonde::devices
