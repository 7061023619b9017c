#include "verdict/write/links.h"

#include <algorithm>

namespace sonde::verdict {
namespace {

template <typename T>
T value_in(const Message& message, std::string_view name) {
  const auto found = std::ranges::find(message.arguments, name, &job::Argument::name);
  const T* value = found != message.arguments.end() ? std::get_if<T>(&found->value) : nullptr;
  return value != nullptr ? *value : T();
}

void add_links(const Message& message, Language language, std::vector<Link>& links) {
  if (message.key.starts_with("site.") && value_in<int64_t>(message, "number") != 0) {
    links.push_back(
        {value_in<std::string>(message, "line"),
         {},
         {value_in<std::string>(message, "path"), value_in<int64_t>(message, "number")}});
  }
  for (const auto& [name, value] : message.arguments) {
    if (const auto* ranks = std::get_if<RankSet>(&value); ranks != nullptr && !ranks->empty())
      links.push_back({job::render({"rank-set", {{"ranks", *ranks}}}, language), *ranks});
    if (const auto* inner = std::get_if<std::vector<Message>>(&value)) {
      for (const Message& part : *inner) add_links(part, language, links);
    }
  }
}

}  // namespace

std::vector<Link> links_of(const Message& message, Language language) {
  std::vector<Link> links;
  add_links(message, language, links);
  return links;
}

}  // namespace sonde::verdict
