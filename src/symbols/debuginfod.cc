#include "symbols/debuginfod.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/file.h"
#include "base/text.h"

namespace sonde::symbols {
namespace {

struct Client;

template <typename Function>
Function* entry_point(const char* name) {
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

std::string download_debug_file(const std::string& build_id, Warnings& warnings) {
  if (build_id.empty() || trim(environment("DEBUGINFOD_URLS")).empty()) return {};
  auto* begin = entry_point<Client*()>("debuginfod_begin");
  auto* end = entry_point<void(Client*)>("debuginfod_end");
  auto* find = entry_point<int(Client*, const char*, int, char**)>("debuginfod_find_debuginfo");
  Client* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) {
    warnings.add("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded");
    return {};
  }
  char* found = nullptr;
  // A length of 0 says that the id is in hex.
  const int result = find(client, build_id.c_str(), 0, &found);
  end(client);
  if (result < 0) {
    if (result != -ENOENT) warnings.add("debuginfod: " + std::generic_category().message(-result));
    return {};
  }
  const Descriptor file(result);
  std::string path = found;
  std::free(found);
  return path;
}

}  // namespace sonde::symbols
