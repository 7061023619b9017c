#include "devices/read/survey.h"

#include <algorithm>
#include <span>
#include <thread>

#include "base/error.h"
#include "devices/read/pci.h"

namespace sonde::devices {
namespace {

using Clock = std::chrono::steady_clock;

// Unlike std::async's, this future can be dropped while its thread is stuck.
template <typename Work>
auto start(Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

Device read_device(Backend* backend, Device device, Depth depth) {
  try {
    if (backend != nullptr) backend->read(device, depth);
  } catch (const Error& error) {
    device.health = Health::lost;
    device.problem = error.what();
  }
  if (depth == Depth::sample) return device;
  add_pci_facts(device);
  for (Task& task : device.tasks ? std::span(*device.tasks) : std::span<Task>()) {
    if (task.name.empty()) task.name = sysfs_text(fmt::format("/proc/{}/comm", task.pid));
  }
  return device;
}

}  // namespace

Survey::Survey(Seconds patience)
    : patience_(std::chrono::duration_cast<std::chrono::nanoseconds>(patience)) {
  struct Candidate {
    const char* name;
    const char* needs;
    std::shared_ptr<Backend> backend;
    std::future<std::vector<int64_t>> numbers;
  };
  Candidate candidates[] = {
      {"nvidia", "NVIDIA, through NVML", make_nvidia_backend()},
      {"ascend", "Ascend, through DCMI", make_ascend_backend()},
      {"amd", "AMD, through amdgpu", make_amd_backend()},
      {"stc", "Stream Computing, through stc-smi", make_stc_backend(patience * 0.9)}};
  for (Candidate& candidate : candidates)
    candidate.numbers = start([backend = candidate.backend] { return backend->open(); });
  const auto deadline = Clock::now() + patience_;
  for (Candidate& candidate : candidates) {
    try {
      if (candidate.numbers.wait_until(deadline) != std::future_status::ready) {
        warnings_.push_back(
            fmt::format("{}: no answer in {:g} s", candidate.needs, patience.count()));
        fail("no answer");
      }
      for (const int64_t number : candidate.numbers.get())
        slots_.push_back({candidate.backend, {.number = number, .backend = candidate.name}});
      attempts_.push_back(fmt::format("{}: it lists none", candidate.needs));
    } catch (const Error& error) {
      attempts_.push_back(fmt::format("{}: {}", candidate.needs, error.what()));
    }
  }
  add_unmanaged();
  for (size_t i = 0; i < slots_.size(); ++i) slots_[i].known.index = static_cast<int64_t>(i);
}

// A device that has a driver, and that its working back end does not list, is another container's.
void Survey::add_unmanaged() {
  attempts_.push_back(fmt::format("any accelerator in {}: there is none", pci_folder("")));
  for (const PciDevice& pci : list_pci_accelerators()) {
    const bool has_backend = std::ranges::any_of(
        slots_, [&](const Slot& slot) { return slot.known.backend == pci.ids.backend(); });
    if (has_backend && !pci.driver.empty()) continue;
    const std::string problem =
        pci.driver.empty()
            ? "it has no driver"
            : fmt::format("its driver is {}, but no back end reaches it", pci.driver);
    slots_.push_back({nullptr,
                      {.backend = "pci",
                       .health = Health::unmanaged,
                       .problem = problem,
                       .name = pci.ids.name(),
                       .bus_id = pci.bus_id}});
  }
}

std::vector<Device> Survey::read(Depth depth, const std::vector<int64_t>& indexes) {
  for (const int64_t index : indexes) {
    if (index < 0 || index >= std::ssize(slots_))
      throw UsageError(fmt::format("there is no device {}; the last is {}", index, size() - 1));
  }
  std::vector<std::pair<Slot*, Clock::time_point>> chosen;
  for (Slot& slot : slots_) {
    if (!indexes.empty() && std::ranges::count(indexes, slot.known.index) == 0) continue;
    // One that is still stuck gets no second thread, and no second wait.
    chosen.emplace_back(&slot, slot.reading.valid() ? Clock::now() : Clock::now() + patience_);
    if (!slot.reading.valid()) {
      slot.reading = start([backend = slot.backend, known = slot.known, depth] {
        return read_device(backend.get(), known, depth);
      });
    }
  }
  std::vector<Device> devices;
  for (const auto& [slot, deadline] : chosen) devices.push_back(collect(*slot, deadline));
  return devices;
}

Device Survey::collect(Slot& slot, Clock::time_point deadline) {
  if (slot.reading.wait_until(deadline) != std::future_status::ready) {
    Device device = slot.known;
    device.health = Health::silent;
    device.problem = fmt::format("no answer in {:g} s", Seconds(patience_).count());
    return device;
  }
  Device device = slot.reading.get();
  slot.known.name = device.name;
  slot.known.bus_id = device.bus_id;
  return device;
}

std::vector<Step> Survey::plan(const Device& device, const Operation& operation) const {
  const std::shared_ptr<Backend>& backend = slots_[device.index].backend;
  return backend ? backend->plan(device, operation) : std::vector<Step>();
}

std::vector<Device> Survey::read_reach_of_reset(const Device& device) {
  const std::shared_ptr<Backend>& backend = slots_[device.index].backend;
  auto answer = start([backend, device] { return backend->reach_of_reset(device); });
  if (answer.wait_for(patience_) != std::future_status::ready) {
    warnings_.push_back(
        fmt::format("device {} does not tell what its reset reaches: no answer", device.index));
    throw Error(warnings_.back());
  }
  const std::vector<int64_t> numbers = answer.get();
  std::vector<int64_t> indexes;
  for (const Slot& slot : slots_) {
    if (slot.backend == backend && slot.known.index != device.index &&
        std::ranges::count(numbers, slot.known.number) > 0)
      indexes.push_back(slot.known.index);
  }
  return indexes.empty() ? std::vector<Device>() : read(Depth::full, indexes);
}

bool Survey::has_stuck_thread() const {
  return !warnings_.empty() ||
         std::ranges::any_of(slots_, [](const Slot& slot) { return slot.reading.valid(); });
}

}  // namespace sonde::devices
