// The flame graph of some ranks.
#include "profile/write/json_report.h"
#include "serve/pages/routes.h"

namespace sonde::serve {

// Of `ranks`, or with `others` of all but these; of the heap with `memory`. Null without a profile.
std::string flame_of(Evidence& evidence, const Query& query) {
  const profile::Profile* whole = query.has("memory") ? evidence.heap() : evidence.profile();
  if (whole == nullptr) return "null";
  profile::Profile chosen = *whole;
  if (const std::string ranks = query.text("ranks"); !ranks.empty()) {
    const auto ranges = parse_number_set(ranks);
    const auto is_named = [&](const profile::Member& member) {
      return std::ranges::any_of(ranges, [&](const auto& range) {
        return member.rank >= range.first && member.rank <= range.second;
      });
    };
    if (ranges.empty()) fail("'{}' is no set of ranks; give one such as 0,8-15", ranks);
    for (const auto& [first, last] : ranges) {
      const auto is_inside = [&](const profile::Member& member) {
        return member.rank >= first && member.rank <= last;
      };
      if (std::ranges::none_of(chosen.members, is_inside))
        fail("the profile has no rank in '{}'",
             first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    }
    std::erase_if(chosen.members, [&](const profile::Member& member) {
      return is_named(member) == query.has("others");
    });
    if (chosen.members.empty()) fail("the profile has no other rank than '{}'", ranks);
  }
  return flame_data(chosen, summarize(chosen));
}

}  // namespace sonde::serve
