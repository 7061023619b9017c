#include "verdict/launch_suspects.h"

#include <map>
#include <set>

#include "base/text.h"
#include "stacks/device_fault.h"

namespace sonde::verdict {
namespace {

using record::launches::Task;

// The numbers of tasks come round, so it is the newest that has it.
std::optional<Launch> numbered_launch(const stacks::LaunchRecord& record) {
  const record::launches::Notice& notice = record.header().notice;
  if (notice.task == Task()) return std::nullopt;
  const std::vector<Launch>& all = record.launches();
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const Launch& launch) {
    return launch.task == notice.task && launch.state != record::launches::State::done &&
           (launch.device < 0 || launch.device == notice.device);
  });
  return found != all.rend() ? std::optional(*found) : std::nullopt;
}

std::vector<Launch> named_among(const std::vector<Launch>& launches,
                                const stacks::LaunchRecord& record, const KernelTest& is_named) {
  std::map<std::string_view, bool> answers;
  std::vector<Launch> named;
  for (const Launch& launch : launches) {
    const std::string_view kernel = record.kernel_of(launch.site);
    const auto [answer, is_new] = answers.try_emplace(kernel, false);
    if (is_new) answer->second = !kernel.empty() && is_named(kernel);
    if (answer->second) named.push_back(launch);
  }
  return named;
}

}  // namespace

LaunchSuspects find_suspects(const stacks::LaunchRecord& record, const KernelTest& is_named) {
  if (const std::optional<Launch> launch = numbered_launch(record))
    return {LaunchSuspects::numbered, {*launch}, {launch->site}};
  LaunchSuspects suspects{.launches = record.unfinished()};
  if (std::vector<Launch> named =
          is_named ? named_among(suspects.launches, record, is_named) : std::vector<Launch>();
      !named.empty())
    suspects = {LaunchSuspects::named, std::move(named)};
  const auto is_watched_in_line = [&](const Launch& launch) {
    return launch.state == record::launches::State::watched &&
           launch.stream == suspects.launches[0].stream;
  };
  // The oldest is known if no lost launch can come before it.
  const auto follows_first = [&](const record::launches::Overflow& lost) {
    return lost.last == 0 || lost.first.number == suspects.launches[0].number;
  };
  if (!suspects.launches.empty() && std::ranges::all_of(record.header().overflows, follows_first) &&
      std::ranges::all_of(suspects.launches, is_watched_in_line))
    return {LaunchSuspects::oldest, suspects.launches, {suspects.launches[0].site}};
  suspects.is_partial = record.has_lost_unfinished();
  std::set<uint32_t> seen;
  for (const Launch& launch : suspects.launches) {
    if (seen.insert(launch.site).second) suspects.sites.push_back(launch.site);
  }
  return suspects;
}

bool names_kernel(std::string_view text, std::string_view kernel) {
  const std::string title = stacks::kernel_title(kernel);
  std::string_view name = std::string_view(title).substr(0, title.find('<'));
  name.remove_prefix(name.rfind(':') + 1);
  const auto is_letter = [](char c) {
    return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_';
  };
  for (size_t at = 0; !name.empty() && (at = text.find(name, at)) != text.npos; ++at) {
    const char before = at > 0 ? text[at - 1] : ' ';
    const char after = at + name.size() < text.size() ? text[at + name.size()] : ' ';
    if (!is_letter(before) &&
        (after == '(' || after == '<' || (before == '=' && !is_letter(after))))
      return true;
  }
  return false;
}

// PoCL compiles each kernel into a library of its own.
bool runs_kernel(const stacks::Process& process, const stacks::Thread& thread,
                 std::string_view kernel) {
  const std::string library = fmt::format("{}.so", kernel);
  const std::string entry = fmt::format("_pocl_kernel_{}_workgroup", kernel);
  return std::ranges::any_of(thread.frames, [&](const stacks::Frame& frame) {
    return frame.levels->back().function == entry ||
           (frame.module >= 0 && base_name(process.modules[frame.module].path) == library);
  });
}

}  // namespace sonde::verdict
