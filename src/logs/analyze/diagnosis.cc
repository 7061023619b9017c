#include "logs/analyze/diagnosis.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/symbolizer.h"

namespace sonde::logs {
namespace {

// Position decides only where time cannot.
bool is_earlier(const Entry& a, const Entry& b) {
  if (a.time_ns && b.time_ns && a.time_ns != b.time_ns) return a.time_ns < b.time_ns;
  if (a.file != b.file && a.time_ns.has_value() != b.time_ns.has_value())
    return a.time_ns.has_value();
  return std::pair(a.file, a.line) < std::pair(b.file, b.line);
}

bool may_be_same_process(const Entry& a, const Entry& b) {
  if (a.rank && b.rank) return a.rank == b.rank;
  return a.pid && b.pid ? a.pid == b.pid : a.file == b.file;
}

// Pids repeat across hosts, so another file's process counts only if no other can be meant.
void identify_processes(Scan& scan, const job::Roster& roster) {
  std::multimap<int64_t, const Origin*> by_pid;
  for (const auto& [key, origin] : scan.processes) by_pid.emplace(key.second, &origin);
  const auto find_process = [&](const Entry& entry) -> const Origin* {
    const auto fits = [&](const Origin& origin) {
      return entry.host.empty() || origin.host.empty() || entry.host == origin.host;
    };
    const auto own = scan.processes.find({entry.file, *entry.pid});
    if (own != scan.processes.end() && fits(own->second)) return &own->second;
    const Origin* found = nullptr;
    for (auto [other, end] = by_pid.equal_range(*entry.pid); other != end; ++other) {
      if (!fits(*other->second)) continue;
      if (found != nullptr && found->rank != other->second->rank) return nullptr;
      found = other->second;
    }
    return found;
  };
  for (Entry& entry : scan.entries) {
    if (!entry.pid) continue;
    if (const job::Identity* recorded = roster.find(entry.host, *entry.pid);
        recorded != nullptr && recorded->rank)
      entry.rank = recorded->rank;
    if (const Origin* known = find_process(entry)) {
      if (!entry.rank) entry.rank = known->rank;
      if (!entry.device) entry.device = known->device;
      if (entry.host.empty()) entry.host = known->host;
    }
  }
}

class Weigher {
 public:
  explicit Weigher(const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      if (entry.rule->role != Role::likely) continue;
      if (first_ == nullptr || is_earlier(entry, *first_)) first_ = &entry;
      if (entry.rank) ranks_.insert(*entry.rank);
      if (entry.pid) pids_.insert(*entry.pid);
    }
  }

  // An error that no rule knows outweighs timeouts if it came first, in a process that had none.
  Role weigh(const Entry& entry) const {
    const Role role = entry.rule->role;
    if (entry.is_superseded) return Role::unknown;
    if (first_ == nullptr ||
        (role != Role::exception && role != Role::unknown && role != Role::wrapper))
      return role;
    const bool is_other = entry.rank && !ranks_.empty()
                              ? !ranks_.contains(*entry.rank)
                              : entry.pid && !pids_.empty() && !pids_.contains(*entry.pid);
    const bool is_first =
        is_earlier(entry, *first_) || (entry.file != first_->file && !entry.time_ns && entry.rank);
    if (is_first && (is_other || role == Role::exception)) return Role::exception;
    return std::min(role, Role::wrapper);
  }

 private:
  const Entry* first_ = nullptr;
  std::set<int64_t> ranks_;
  std::set<int64_t> pids_;
};

// One fault is reported over several lines, each with a part of what is known.
void complete_cause(Entry& cause, const std::vector<Entry>& entries) {
  for (const Entry& other : entries) {
    if (other.rule->category != cause.rule->category || !may_be_same_process(cause, other))
      continue;
    cause.site.complete(other.site);
    if (!cause.rank) cause.rank = other.rank;
    if (!cause.pid) cause.pid = other.pid;
    if (!cause.device) cause.device = other.device;
    if (cause.host.empty()) cause.host = other.host;
    if (cause.code.empty()) cause.code = other.code;
  }
}

// Times and positions make no total order, so the cause is found by a search of its own.
std::vector<size_t> order_by_likelihood(const std::vector<Entry>& entries) {
  const Weigher weigher(entries);
  std::vector<size_t> order;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].rule->role != Role::noise) order.push_back(i);
  }
  const auto weight = [&](size_t i) { return weigher.weigh(entries[i]); };
  std::ranges::stable_sort(order, std::greater(), weight);
  auto best = order.begin();
  for (auto other = best; other != order.end() && weight(*other) == weight(*best); ++other) {
    if (is_earlier(entries[*other], entries[*best])) best = other;
  }
  if (best != order.end()) std::rotate(order.begin(), best, best + 1);
  return order;
}

void fold_follow_on(Diagnosis& diagnosis, const Entry* cause) {
  std::unordered_map<std::string_view, size_t> numbers;
  for (const Entry& entry : diagnosis.scan.entries) {
    if (&entry == cause) continue;
    const auto [number, is_new] = numbers.try_emplace(entry.kind, numbers.size());
    if (is_new) diagnosis.follow_on.push_back({entry});
    FollowOn& folded = diagnosis.follow_on[number->second];
    if (is_earlier(entry, folded.first)) folded.first = entry;
    folded.count += entry.count;
    if (entry.rank) folded.ranks.push_back(*entry.rank);
  }
  std::ranges::stable_sort(diagnosis.follow_on, std::greater(),
                           [](const FollowOn& folded) { return folded.first.rule->role; });
}

}  // namespace

std::optional<int64_t> Diagnosis::blamed_rank() const {
  if (!suspects.ranks.empty()) return suspects.ranks.first();
  return cause && !is_timeout(*cause) ? cause->rank : std::nullopt;
}

Diagnosis diagnose(Scan scan, const Rules& rules, const job::Roster& roster) {
  identify_processes(scan, roster);
  Diagnosis diagnosis{std::move(scan)};
  const std::vector<Entry>& entries = diagnosis.scan.entries;
  diagnosis.order = order_by_likelihood(entries);
  const Entry* best = diagnosis.order.empty() ? nullptr : &entries[diagnosis.order[0]];
  fold_follow_on(diagnosis, best);
  if (best == nullptr) return diagnosis;
  diagnosis.cause = *best;
  diagnosis.advice = rules.advice_for(*best->rule);
  if (is_timeout(*best)) {
    diagnosis.suspects = find_holdouts(diagnosis.scan);
  } else {
    complete_cause(*diagnosis.cause, entries);
  }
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

}  // namespace sonde::logs
