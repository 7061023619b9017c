#include "serve/settings.h"

#include <unistd.h>

#include <mutex>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

namespace sonde::serve {
namespace {

std::string settings_file() { return real_path(config_file("viewer.json")); }

Json parse_settings(const std::string& name, std::string_view text) try {
  constexpr int kDeepest = 32;
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepest) fail("{}: it nests more than {} deep", name, kDeepest);
    return true;
  };
  Json settings = trim(text).empty() ? Json::object() : Json::parse(text, limit_depth);
  if (!settings.is_object()) fail("{}:1: the settings must be one JSON object", name);
  return settings;
} catch (const Json::parse_error& error) {
  fail("{}:{}: this is not JSON", name,
       1 + std::ranges::count(text.substr(0, error.byte - 1), '\n'));
} catch (const Json::exception&) {
  fail("{}: this is not JSON", name);
}

}  // namespace

Json read_settings() {
  const std::string path = settings_file();
  return parse_settings(path,
                        access(path.c_str(), F_OK) == 0 ? read_file(path, size_t{1} << 20) : "");
}

void change_settings(const std::string& changes) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Json settings = read_settings();
  settings.update(parse_settings("the request", changes));
  make_directories(directory_of(settings_file()));
  write_atomically(settings_file(), settings.dump(2) + '\n');
}

}  // namespace sonde::serve
