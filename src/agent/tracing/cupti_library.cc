#include "agent/tracing/cupti_library.h"

#include <link.h>

#include <cstdlib>

#include "agent/files.h"

namespace sonde::tracing {
namespace {

// The path of a loaded library whose name starts so; null if there is none. Wheels put a hash
// after that start.
const char* find_loaded(std::string_view start) {
  struct Search {
    std::string_view start;
    const char* path;
  } search = {start, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* data) {
        auto& [wanted, path] = *static_cast<Search*>(data);
        std::string_view name = module->dlpi_name;
        name.remove_prefix(name.rfind('/') + 1);
        if (name.starts_with(wanted)) path = module->dlpi_name;
        return path != nullptr ? 1 : 0;
      },
      &search);
  return search.path;
}

// These two give 0 if they cannot tell.
int driver_major() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return 0;
  int version = 0;
  if (void* function = dlsym(driver, "cuDriverGetVersion"))
    reinterpret_cast<int (*)(int*)>(function)(&version);
  dlclose(driver);
  return version / 1000;
}

// By its file's name, since the runtime is in the middle of its first call.
int runtime_major() {
  const char* path = find_loaded("libcudart");
  const size_t place = path != nullptr ? std::string_view(path).rfind(".so.") : 0;
  return place == 0 || place == std::string_view::npos
             ? 0
             : static_cast<int>(strtol(path + place + 4, nullptr, 10));
}

void* load_major(int major) {
  FixedText<32> name;
  return dlopen((name << "libcupti.so." << major).c_str(), RTLD_NOW);
}

}  // namespace

void* load_cupti() {
  constexpr int kNewest = 13, kOldest = 12;
  if (const char* own = find_loaded("libcupti")) return dlopen(own, RTLD_NOW);
  const int runtime = runtime_major();
  void* library = runtime >= kOldest ? load_major(runtime) : nullptr;
  const int driver = driver_major();
  for (int major = driver > 0 ? driver : kNewest; library == nullptr && major >= kOldest; --major)
    library = load_major(major);
  return library != nullptr ? library : dlopen("libcupti.so", RTLD_NOW);
}

}  // namespace sonde::tracing
