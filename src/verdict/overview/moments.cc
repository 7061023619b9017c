#include "verdict/overview/moments.h"

#include <algorithm>

namespace sonde::verdict {
namespace {

// When a hung job was looked at says nothing of when it began to hang.
std::optional<int64_t> start_of_hang(const Verdict& verdict) {
  for (const auto* list : {&verdict.victims, &verdict.causes, &verdict.context}) {
    std::optional<int64_t> earliest;
    for (const Finding& finding : *list) {
      const bool tells = list != &verdict.context || finding.kind == Kind::timeout_order;
      if (tells && finding.when.begin_ns)
        earliest = std::min(*finding.when.begin_ns, earliest.value_or(INT64_MAX));
    }
    if (earliest) return earliest;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Moment> moments_of(const Roster& roster, const Verdict& verdict) {
  std::vector<Moment> moments;
  const auto add = [&](Moment::What what, std::optional<int64_t> time_ns) {
    if (time_ns > 0) moments.push_back({what, *time_ns});
  };
  for (const int64_t time_ns : roster.restarts_ns) add(Moment::restarted, time_ns);
  if (verdict.slow) add(Moment::slowed, verdict.slow->since_ns);
  if (verdict.outcome == Outcome::hang) {
    add(Moment::hung, start_of_hang(verdict));
  } else if (!verdict.causes.empty()) {
    const Finding& cause = verdict.causes[0];
    add(cause.kind_class() == KindClass::order ? Moment::stopped : Moment::failed,
        cause.when.end_ns);
  }
  const auto order = std::ranges::find(verdict.context, KindClass::order, &Finding::kind_class);
  if (verdict.outcome == Outcome::hang && order != verdict.context.end())
    add(Moment::stopped, order->when.end_ns);
  std::ranges::sort(moments, {}, &Moment::time_ns);
  return moments;
}

}  // namespace sonde::verdict
