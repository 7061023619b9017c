#include "verdict/exceptions.h"

#include "job/runtimes.h"
#include "logs/analyze/findings.h"

namespace sonde::verdict {
namespace {

using job::Finding;
using job::Kind;

bool is_victims(const Finding& printed) {
  return printed.kind == Kind::printed_timeout || printed.kind == Kind::printed_peer_loss;
}

}  // namespace

void interpret_exceptions(const logs::Rules& rules, const job::Roster& roster,
                          std::vector<Finding>& findings) {
  std::map<std::string, Finding> known;
  std::set<int64_t> have_printed;
  for (const Finding& finding : findings) {
    if (is_victims(finding) && !finding.subject.ranks.empty())
      have_printed.insert(finding.subject.ranks.first());
  }
  for (size_t i = 0, count = findings.size(); i < count; ++i) {
    Finding& end = findings[i];
    if (end.kind != Kind::raised || end.argument<int64_t>("relays") != nullptr) continue;
    const std::string text = *end.argument<std::string>("exception");
    const auto [entry, is_new] = known.try_emplace(text);
    if (is_new) entry->second = logs::finding_of_line(text, rules);
    Finding printed = entry->second;
    // The user's own connections break too, but not inside a collective.
    const bool is_in_communication = end.argument<int64_t>("in_communication") != nullptr;
    if (printed.kind != Kind::printed_timeout && printed.kind != Kind::printed_device_error &&
        job::kPeerFailures.occur_in(text))
      printed.kind = Kind::printed_peer_loss;
    const bool is_victim = is_victims(printed) && roster.ranks.size() > 1 &&
                           (is_in_communication || job::kPeerFailures.occur_in(text));
    if (!is_victim) {
      for (const job::Argument& argument : printed.arguments) {
        const bool is_told =
            end.has_message("memory") || end.has_message("disk") || is_victims(printed);
        if ((argument.name == "meaning" || argument.name == "advice") && !is_told)
          end.arguments.push_back(argument);
      }
      if (printed.kind == Kind::printed_device_error)
        end.arguments.push_back({"on_device", int64_t{1}});
      continue;
    }
    printed.subject = end.subject;
    printed.site = std::exchange(end.site, {});
    printed.when = {.end_ns = end.when.end_ns, .attempt = end.when.attempt};
    printed.source = end.source;
    end.kind = end.when.begin_ns ? Kind::exited_after_waiting : Kind::exited;
    std::erase_if(end.arguments,
                  [](const job::Argument& argument) { return argument.name != "status"; });
    if (end.subject.ranks.empty() || !have_printed.contains(end.subject.ranks.first()))
      findings.push_back(std::move(printed));
  }
}

}  // namespace sonde::verdict
