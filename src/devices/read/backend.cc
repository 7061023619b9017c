#include "devices/read/backend.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/program.h"
#include "base/terminal.h"

namespace sonde::devices {

Step tool_step(std::vector<std::string> command) {
  std::string description = fmt::format("run {}", fmt::join(command, " "));
  return {std::move(description), [command = std::move(command)] {
            std::vector<std::string> found = command;
            found[0] = find_program(command[0]);
            if (found[0].empty()) fail("this needs {}, which is not on the PATH", command[0]);
            print_result(output_of(found));
          }};
}

void check_range(const char* what, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    throw UsageError(fmt::format("{} takes {} to {} on this device", what, least, most));
}

void Library::load(const std::vector<std::string>& names) {
  std::string why;
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (why.empty()) why = dlerror();
  }
  throw Error(why);
}

void* Library::find(const char* name) const { return dlsym(handle_, name); }

}  // namespace sonde::devices
