#include "stacks/device_fault.h"

#include <fmt/core.h>

#include "base/text.h"
#include "symbols/demangle.h"

namespace sonde::stacks {
namespace {

std::string index_text(const std::optional<std::array<uint32_t, 3>>& index) {
  return index ? fmt::format("({},{},{})", (*index)[0], (*index)[1], (*index)[2]) : "";
}

}  // namespace

job::Message fault_message(const DeviceFault& fault) {
  return {"gpu-fault",
          {{"exception", job::nested(fault.exception)},
           {"thread", index_text(fault.thread)},
           {"block", index_text(fault.block)},
           {"device", fault.device}}};
}

std::string kernel_title(std::string_view kernel) {
  constexpr size_t kLongestTitle = 100;
  std::string name = symbols::demangle(kernel);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kAnonymous, at)) != std::string::npos;)
    name.erase(at, kAnonymous.size());
  std::string_view title = symbols::without_parameters(name);
  take_prefix(title, "void ");
  return shortened(title, kLongestTitle);
}

}  // namespace sonde::stacks
