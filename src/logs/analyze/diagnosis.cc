#include "logs/analyze/diagnosis.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "symbols/symbolizer.h"

namespace sonde::logs {
namespace {

// Pids repeat across hosts, so another file's process counts only if no other can be meant.
void identify_processes(Scan& scan, const job::Roster& roster) {
  std::multimap<int64_t, const Origin*> by_pid;
  for (const auto& [key, origin] : scan.processes) by_pid.emplace(key.second, &origin);
  const auto find_process = [&](const Event& event) -> const Origin* {
    const auto fits = [&](const Origin& origin) {
      return event.host.empty() || origin.host.empty() || event.host == origin.host;
    };
    const auto own = scan.processes.find({event.file, *event.pid});
    if (own != scan.processes.end() && fits(own->second)) return &own->second;
    const Origin* found = nullptr;
    for (auto [other, end] = by_pid.equal_range(*event.pid); other != end; ++other) {
      if (!fits(*other->second)) continue;
      if (found != nullptr && found->rank != other->second->rank) return nullptr;
      found = other->second;
    }
    return found;
  };
  for (Event& event : scan.events) {
    // Under torchrun, one of srun's tasks is a whole node.
    if (scan.has_global_labels && (event.has_group_rank || event.message.starts_with("srun: ")))
      event.rank.reset();
    if (!event.pid) continue;
    if (const job::Identity* recorded = roster.find(event.host, *event.pid);
        recorded != nullptr && recorded->rank)
      event.rank = recorded->rank;
    if (const Origin* known = find_process(event)) {
      if (!event.rank) event.rank = known->rank;
      if (!event.device) event.device = known->device;
      if (event.host.empty()) event.host = known->host;
    }
  }
}

void complete_origin(Event& cause, const Event& other) {
  if (!cause.rank) cause.rank = other.rank;
  if (!cause.pid) cause.pid = other.pid;
  if (!cause.device) cause.device = other.device;
  if (cause.host.empty()) cause.host = other.host;
}

// One fault is reported over several lines, each with a part of what is known.
void complete_cause(Event& cause, const Diagnosis& diagnosis) {
  constexpr int64_t kAdjacent = 2;
  std::map<int64_t, const Event*> named;
  for (size_t i = 0; i < diagnosis.scan.events.size(); ++i) {
    const Event& other = diagnosis.scan.events[i];
    if (diagnosis.aftermath.events[i].fate == Fate::earlier) continue;
    // srun's task is a whole node under torchrun, whose first failure may be a victim's.
    if (other.rank && other.role() == Role::pointer && !cause.is_traceback &&
        other.rule->category == "application")
      named.emplace(*other.rank, &other);
    if (!may_be_same_process(cause, other)) continue;
    const bool is_alike = other.rule->category == cause.rule->category && cause.rule->is_known() &&
                          other.role() != Role::pointer && cause.role() != Role::stop;
    const bool is_beside = other.file == cause.file && other.role() == Role::noise && other.pid &&
                           std::abs(other.line - cause.line) <= kAdjacent &&
                           !other.has_guessed_year && other.device;
    if (is_alike || is_beside) complete_origin(cause, other);
    if (is_alike) cause.site.complete(other.site);
    if (is_alike && !cause.frame.is_known()) cause.frame = other.frame;
    if (is_alike && cause.code.empty() && cause.role() != Role::error) cause.code = other.code;
  }
  if (named.size() == 1 && cause.role() != Role::stop &&
      (!cause.rank || named.contains(*cause.rank)))
    complete_origin(cause, *named.begin()->second);
}

void fold_follow_on(Diagnosis& diagnosis) {
  const std::vector<Event>& events = diagnosis.scan.events;
  std::unordered_map<std::string_view, size_t> numbers;
  for (size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    const Fate fate = diagnosis.aftermath.events[i].fate;
    if ((diagnosis.cause && i == diagnosis.ranking.order[0]) || fate == Fate::earlier ||
        fate == Fate::usual || (event.severity < Severity::error && event.role() != Role::noise))
      continue;
    const auto [number, is_new] = numbers.try_emplace(event.kind, numbers.size());
    if (is_new) diagnosis.follow_on.push_back({i});
    FollowOn& folded = diagnosis.follow_on[number->second];
    if (is_earlier(event, events[folded.first])) folded.first = i;
    folded.count += event.count;
    folded.is_live |= diagnosis.cause && (fate != Fate::outlived || event.role() == Role::noise);
    if (event.rank) folded.ranks.push_back(*event.rank);
  }
  std::ranges::stable_sort(diagnosis.follow_on, std::greater(), [&](const FollowOn& folded) {
    const Event& first = events[folded.first];
    return std::tuple(folded.is_live, first.is_final && is_own_failure(first), first.role());
  });
}

void count_runs(Diagnosis& diagnosis) {
  const std::vector<size_t>& last_runs = diagnosis.aftermath.last_runs;
  if (last_runs.empty()) return;
  const auto file = static_cast<size_t>(std::ranges::max_element(last_runs) - last_runs.begin());
  diagnosis.runs = static_cast<int64_t>(last_runs[file]) + 1;
  std::map<size_t, size_t> failures;
  for (size_t i = 0; i < diagnosis.scan.events.size(); ++i) {
    const Event& event = diagnosis.scan.events[i];
    if (event.file != file || event.run >= last_runs[file] || event.is_superseded ||
        !(event.is_final || event.severity == Severity::fatal))
      continue;
    size_t& first = failures.try_emplace(event.run, i).first->second;
    if (is_own_failure(event) && !is_own_failure(diagnosis.scan.events[first])) first = i;
  }
  diagnosis.failed_runs = std::ssize(failures);
  if (!failures.empty()) diagnosis.earlier_failure = failures.rbegin()->second;
}

Ending ending_of(const Diagnosis& diagnosis) {
  if (diagnosis.cause)
    return diagnosis.cause->role() == Role::stop ? Ending::cancelled : Ending::failed;
  return diagnosis.aftermath.success ? Ending::completed : Ending::unfinished;
}

}  // namespace

std::optional<int64_t> Diagnosis::blamed_rank() const {
  if (!suspects.ranks.empty()) return suspects.ranks.first();
  return cause && !is_timeout(*cause) ? cause->rank : std::nullopt;
}

Diagnosis diagnose(Scan scan, const Rules& rules, const job::Roster& roster, Recorded recorded) {
  identify_processes(scan, roster);
  Diagnosis diagnosis{std::move(scan)};
  diagnosis.aftermath = find_aftermath(diagnosis.scan, recorded);
  Holdouts holdouts = find_holdouts(diagnosis.scan, diagnosis.aftermath);
  diagnosis.ranking = rank_events(diagnosis.scan, diagnosis.aftermath, holdouts.ranks);
  if (!diagnosis.ranking.order.empty()) {
    Event& cause = diagnosis.cause.emplace(diagnosis.scan.events[diagnosis.ranking.order[0]]);
    diagnosis.advice = rules.advice_for(*cause.rule);
    if (is_timeout(cause)) diagnosis.suspects = std::move(holdouts);
    if (!is_timeout(cause)) complete_cause(cause, diagnosis);
  }
  diagnosis.ending = ending_of(diagnosis);
  fold_follow_on(diagnosis);
  count_runs(diagnosis);
  return diagnosis;
}

void find_kernel_source(Diagnosis& diagnosis, const symbols::SearchPaths& paths,
                        Warnings& warnings) {
  if (!diagnosis.cause || diagnosis.cause->site.kernel.empty() || !diagnosis.cause->site.offset ||
      paths.directories.empty())
    return;
  const FaultSite& site = diagnosis.cause->site;
  Warnings ignored;
  for (const std::string& folder : paths.directories) {
    for (const std::string& name : list_files(folder, warnings)) {
      const elf::ImagePtr image = symbols::open_if_present(join_path(folder, name), ignored);
      if (!image || as_text(image->bytes()).find(site.kernel) == std::string_view::npos) continue;
      symbols::Symbolizer symbolizer(image, "", paths, warnings);
      for (const auto& symbol : symbolizer.symbols().entries()) {
        if (symbol.name != site.kernel) continue;
        const dwarf::Place place =
            symbolizer.lookup(std::array{symbol.range.begin + *site.offset})[0].level(0).place;
        if (place.line == 0) continue;
        diagnosis.source = fmt::format("{}:{}", place.file, place.line);
        return;
      }
    }
  }
  warnings.add(
      fmt::format("no object in --symbol_path has source lines for the kernel {}", site.kernel));
}

std::string site_text(const Diagnosis& diagnosis) {
  const FaultSite& site = diagnosis.cause->site;
  std::string text = site.kernel.empty() ? "" : ", kernel " + site.kernel;
  if (site.core) text += fmt::format(", core {}", *site.core);
  if (site.block) text += fmt::format(", block {}", *site.block);
  if (site.offset) text += fmt::format(", offset {:#x}", *site.offset);
  if (!diagnosis.source.empty()) text += ", at " + diagnosis.source;
  if (!site.reason.empty()) text += ", " + site.reason;
  return text.erase(0, 2);
}

}  // namespace sonde::logs
