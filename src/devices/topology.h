// How a machine's accelerators and network adapters are wired.
#pragma once

#include "devices/model.h"

namespace sonde::devices {

// From near to far.
enum class Relation : uint8_t { loc, pix, pxb, phb, node, sys, unknown };
constexpr std::string_view kRelationNames[] = {"LOC", "PIX", "PXB", "PHB", "NODE", "SYS", "N/A"};

struct Endpoint {
  std::string name;  // "GPU0", "NIC1".
  std::string model;
  std::string bus_id;
  std::vector<int64_t> cpus;
  std::vector<int64_t> numa;
  // The bridges above it, from the host bridge down. Empty if it was not found on the bus.
  std::vector<std::string> bridges;
  std::vector<Link> links;
  bool is_usable = true;
  bool has_rdma = false;
  double gigabytes_per_second = 0;  // Of its PCIe link.
  std::string narrow_link;
};

struct Topology {
  std::vector<Endpoint> devices;
  std::vector<Endpoint> adapters;
  std::vector<int64_t> allowed_cpus;
  std::vector<std::string> warnings;
};

// Both throw Error. This machine's devices are those that its back ends see, in their order.
Topology read_own_topology(const std::vector<Device>& devices);
Topology read_topology(const std::string& path, std::string_view xml);

Relation relation(const Endpoint& a, const Endpoint& b);

// Direct, or through the switches.
std::optional<Link> link_between(const Endpoint& a, const Endpoint& b);

struct Choice {
  std::vector<size_t> devices;
  std::vector<int64_t> cpus;
  std::optional<size_t> adapter;
};

// Those whose worst pair, and then whose pairs in sum, are best connected. Throws Error.
Choice pick(const Topology& topology, size_t count);

}  // namespace sonde::devices
