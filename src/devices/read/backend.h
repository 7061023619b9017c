// A vendor's way to its devices. A new vendor is one file, and a line in survey.cc.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "devices/model.h"

namespace sonde::devices {

using Seconds = std::chrono::duration<double>;

// A sample needs only the readings; tasks, links and single sensors cost more.
enum class Depth : uint8_t { sample, full };

struct Operation {
  enum class Kind : uint8_t {
    soc_voltage,
    mac_voltage,
    frequency,
    shutdown_threshold,
    monitor_on,
    monitor_off,
    temperature_alarm,
    voltage_alarm,
    save,
    reset,
    startup,
    upgrade,
    mcu_upgrade
  };
  Kind kind = Kind::reset;
  int64_t value = 0;
  std::string text;  // The firmware's file, or the chip's side for a frequency.
  int64_t span = 0;  // How far above `value` the voltage may be.
};

// A change that has not been made yet.
struct Step {
  std::string description;
  std::function<void()> take;
};

// Any call may block for ever, and calls for different devices come from different threads.
class Backend {
 public:
  virtual ~Backend() = default;

  // The vendor's numbers of its devices. Throws Error, saying what is missing.
  virtual std::vector<int64_t> open() = 0;

  // Fills in the device that has `device.number`. Throws Error if it cannot be read at all.
  virtual void read(Device& device, Depth depth) = 0;

  // Empty if this vendor has no such operation. Throws UsageError for a value out of range.
  virtual std::vector<Step> plan(const Device& device, const Operation& operation) = 0;

  // The numbers of the devices that a reset of this one takes along; it may be among them. In
  // doubt, more rather than fewer.
  virtual std::vector<int64_t> reach_of_reset(const Device&) { return {}; }
};

// Runs the vendor's tool, and prints what it prints. Throws Error if it is not installed.
Step tool_step(std::vector<std::string> command);

void check_range(const char* what, int64_t value, int64_t least, int64_t most);

// A vendor's library, which stays loaded: a thread may be stuck in it.
class Library {
 public:
  static constexpr int kAbsent = INT32_MIN;

  template <typename... Parameters>
  struct Call {
    const char* name;
  };

  // The first of `names` that loads. Throws Error.
  void load(const std::vector<std::string>& names);

  // The call's status, or kAbsent if this release lacks it.
  template <typename... Parameters>
  int operator()(Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    const auto function = reinterpret_cast<int (*)(Parameters...)>(find(call.name));
    return function != nullptr ? function(arguments...) : kAbsent;
  }

 private:
  void* find(const char* name) const;

  void* handle_ = nullptr;
};

#define SONDE_LIBRARY_CALL(name, ...) constexpr Library::Call<__VA_ARGS__> name{#name};

std::shared_ptr<Backend> make_amd_backend();
std::shared_ptr<Backend> make_ascend_backend();
std::shared_ptr<Backend> make_nvidia_backend();
std::shared_ptr<Backend> make_stc_backend(Seconds patience);

// Adds what any of stc-smi's outputs says of `device.number`. Other lines are passed over.
void read_stc_output(std::string_view text, Device& device);

}  // namespace sonde::devices
