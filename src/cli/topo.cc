#include "base/input.h"
#include "cli/device_command.h"
#include "devices/write/topology_views.h"

namespace sonde::cli {
namespace {

class Topo : public DeviceCommand {
 public:
  Topo() {
    name = "topo";
    summary = "Show how the accelerators, network adapters and CPUs are wired";
    operands_help = "none";
    options = {
        {"-i,--input", &input_, "FILE.xml", "Another machine, as lstopo --whole-io saved it"},
        {"--json", &json_, "", "Print one JSON object"},
        {"--dot", &dot_, "", "Print a graph for Graphviz"},
        {"--pick", &count_, "N", "The best-connected N devices, their CPUs and adapter"},
        {"--check", &check_, "", "Exit with 3 if a PCIe link runs below its width"},
        timeout_option()};
  }

 private:
  int run_with_devices() override {
    if (count_ && *count_ < 1) throw UsageError("--pick takes a positive number");
    if (dot_ && (json_ || count_)) throw UsageError("--dot goes with neither --json nor --pick");
    const devices::Topology topology = load();
    std::optional<devices::Choice> choice;
    if (count_) choice = pick(topology, *count_);
    print_result(json_    ? topology_json(topology, choice)
                 : dot_   ? topology_dot(topology)
                 : choice ? choice_text(topology, *choice)
                          : topology_text(topology, Style::for_stream(STDOUT_FILENO)));
    if (!json_) print_warnings(topology.warnings);
    if (!json_ && topology.devices.empty() && input_.empty()) say_what_was_looked_for();
    for (const auto* list : {&topology.devices, &topology.adapters}) {
      for (const devices::Endpoint& endpoint : *list) {
        if (check_ && !endpoint.narrow_link.empty()) return kFound;
      }
    }
    return kDone;
  }

  devices::Topology load() {
    constexpr size_t kLargestFile = 64 << 20;
    if (input_.empty()) {
      devices::Topology own = read_own_topology(survey().read(devices::Depth::full));
      own.warnings.insert(own.warnings.end(), survey().warnings().begin(),
                          survey().warnings().end());
      return own;
    }
    const Blob xml = only_file().read(kLargestFile);
    refuse_utf16(input_, as_text(xml.bytes));
    devices::Topology other = devices::read_topology(input_, as_text(xml.bytes));
    if (other.devices.empty()) other.warnings.push_back(input_ + ": it has no accelerator");
    return other;
  }

  File only_file() const {
    std::vector<std::string> errors;
    const std::vector<File> files = unpack(input_, errors, [](const std::string& member) {
      return without_compression(member).ends_with(".xml");
    });
    if (!errors.empty()) fail("{}", errors[0]);
    if (files.size() != 1)
      fail("{}: it holds {} .xml files, and one is needed", input_, files.size());
    return files[0];
  }

  std::string input_;
  bool json_ = false;
  bool dot_ = false;
  bool check_ = false;
  std::optional<int64_t> count_;
};

}  // namespace

Command& topo_command() { return the<Topo>(); }

}  // namespace sonde::cli
