#include "profile/read/builder.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/parallel.h"
#include "profile/analyze/attribution.h"
#include "profile/analyze/memory.h"
#include "profile/read/function_start.h"
#include "symbols/demangle.h"
#include "symbols/symbolizer.h"

namespace sonde::profile {
namespace {

bool is_python(const record::ProfileNode& node) {
  return node.module == record::kPythonSite || node.module == record::kPythonMethod;
}

// sonde's wrappers are no part of the job; their own time is their caller's.
bool is_wrapper(const ProfileFile& file, const record::ProfileNode& node) {
  if (node.module < 0 || node.module >= std::ssize(file.modules)) return false;
  const std::string& path = file.modules[node.module].binary.path;
  return path.ends_with(record::kAgentName) || path.ends_with(record::kRecorderName) ||
         path.ends_with(record::kHeapLibraryName) || path.ends_with(record::kLaunchRecorderName);
}

// A worker of mp.spawn or Lightning learns only its place on its node, and that late.
std::optional<int64_t> rank_of(const ProfileFile& file) {
  const record::Placement& late = file.placement;
  const int32_t rank = late.rank >= 0                                ? late.rank
                       : late.node_rank <= 0 && late.local_rank >= 0 ? late.local_rank
                                                                     : file.process.rank;
  return rank < 0 ? std::nullopt : std::optional<int64_t>(rank);
}

record::Launcher launcher_of(const ProfileFile& file) {
  return file.placement.local_rank >= 0 && rank_of(file)
             ? record::Launcher::framework
             : std::max(file.process.launcher, file.placement.launcher);
}

template <typename Map, typename Key, typename Items>
std::pair<uint32_t, bool> intern(Map& numbers, Key&& key, const Items& items) {
  const auto [entry, is_new] = numbers.try_emplace(std::forward<Key>(key), items.size());
  return {entry->second, is_new};
}

}  // namespace

// Python's modules all have the same name, and many of its methods do.
Function python_function(std::string_view name, const std::string& file) {
  const std::string whole = fmt::format("{} ({})", name, base_name(file));
  return {whole, whole, file, file, 0, true};
}

// Where there are ranks, mpirun and its like are not part of the job.
void Builder::reset_for(record::Launcher launcher) {
  *this = Builder(filter_);
  launcher_ = launcher;
}

uint32_t Builder::function_for(Function function, uint32_t first_line) {
  const auto [number, is_new] =
      intern(functions_, fmt::format("{}\n{}\n{}", function.name, function.module, first_line),
             profile_.functions);
  if (is_new) {
    profile_.functions.push_back(std::move(function));
  } else if (profile_.functions[number].address == 0) {
    profile_.functions[number].address = function.address;
  }
  return number;
}

uint32_t Builder::site_at(const NamedStack::Frame& frame) {
  const uint32_t function = function_for(frame.function);
  const auto [number, is_new] = intern(
      named_sites_, fmt::format("{}\n{}\n{}", function, frame.file, frame.line), profile_.sites);
  if (is_new) profile_.sites.push_back({.lines = {{function, frame.file, frame.line}}});
  return number;
}

uint32_t Builder::named_site(std::string_view name) {
  return site_at({{std::string(name), std::string(name)}});
}

uint32_t Builder::python_site(Cursor cursor, bool is_method) {
  const uint32_t line = cursor.u32();
  const std::string_view name = cursor.string().substr(0, 256);
  const std::string file(cursor.string().substr(0, 1024));
  const uint32_t first_line = is_method ? cursor.u32() : 0;
  const std::string_view qualified = is_method ? cursor.string().substr(0, 256) : "";
  const uint32_t function = function_for(python_function(name, file), first_line);
  const bool tells_apart = !qualified.empty() && qualified != name && !name.starts_with('<');
  if (!longer_names_.contains(function))
    longer_names_[function] = tells_apart
                                  ? fmt::format("{} ({})", qualified, base_name(file))
                                  : fmt::format("{} ({}:{})", name, base_name(file), first_line);
  const auto [number, is_new] =
      intern(named_sites_, fmt::format("{}\n{}\n{}", function, file, line), profile_.sites);
  if (is_new) profile_.sites.push_back({.lines = {{function, file, line}}});
  return number;
}

void Builder::tell_namesakes_apart() {
  std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> namesakes;
  for (const auto& [number, longer] : longer_names_)
    namesakes[{profile_.functions[number].name, profile_.functions[number].file}].push_back(number);
  for (const auto& [name, numbers] : namesakes) {
    for (const uint32_t number : numbers.size() > 1 ? numbers : std::vector<uint32_t>())
      profile_.functions[number].symbol = profile_.functions[number].name = longer_names_[number];
  }
}

uint32_t Builder::site_for(const ProfileFile& file, const record::ProfileNode& node,
                           std::span<const int32_t> binaries) {
  if (is_python(node))
    return python_site(Cursor(as_bytes(file.names), node.address),
                       node.module == record::kPythonMethod);
  if (node.module < 0 || node.module >= std::ssize(binaries)) return named_site("[unknown]");
  const ProfileFile::Module& module = file.modules[node.module];
  if (module.binary.path.empty()) return named_site("[generated code]");
  const uint64_t address = node.address - 1 - module.bias;
  const auto [number, is_new] =
      intern(native_sites_, std::pair(binaries[node.module], address), profile_.sites);
  if (is_new) profile_.sites.push_back({binaries[node.module], address});
  return number;
}

uint32_t Builder::node_for(uint32_t parent, uint32_t site) {
  const auto [number, is_new] = intern(nodes_, uint64_t{parent} << 32 | site, profile_.nodes);
  if (is_new) profile_.nodes.push_back({parent, site});
  return number;
}

void Builder::add_totals(const ProfileFile& file, uint64_t samples) {
  const double period = static_cast<double>(file.totals.period_ns) / 1e9;
  Totals& totals = profile_.totals;
  if (file.span.begin_ns > 0 && file.span.end_ns < INT64_MAX / 2) {
    const int64_t begin_ns = std::max(file.span.begin_ns, filter_.begin_ns);
    profile_.begin_ns = profile_.begin_ns == 0 ? begin_ns : std::min(profile_.begin_ns, begin_ns);
    profile_.end_ns =
        std::max({profile_.begin_ns, profile_.end_ns, std::min(file.span.end_ns, filter_.end_ns)});
  }
  totals.lost += file.totals.lost;
  totals.taken += file.totals.taken;
  totals.running_seconds += static_cast<double>(file.totals.running) * period;
  if (std::ranges::count(profile_.clocks, file.totals.clock) == 0)
    profile_.clocks.push_back(file.totals.clock);
  if (samples < most_samples_) return;
  most_samples_ = samples;
  profile_.program = file.program;
  profile_.wall = file.totals.wall != 0;
  profile_.period_ns = file.totals.period_ns;
}

void Builder::add_heap_totals(const record::HeapTotals& heap) {
  constexpr double kSquareKiB = 1 << 20;
  if (!profile_.memory) profile_.memory = {filter_.moment};
  Memory& memory = *profile_.memory;
  const bool is_peak = filter_.moment == Moment::peak;
  ++memory.processes;
  memory.variance += kSquareKiB * static_cast<double>(is_peak ? heap.peak_variance : heap.variance);
  memory.resident += is_peak ? heap.peak_resident : heap.resident;
  memory.has_other_allocator |= heap.has_other_allocator != 0;
}

void Builder::add(const ProfileFile& file) {
  if (!profile_.members.empty() && file.heap.has_value() != profile_.memory.has_value())
    fail("a profile of time and one of memory cannot be added up");
  if (launcher_of(file) < launcher_) return;
  if (launcher_of(file) > launcher_) reset_for(launcher_of(file));
  std::vector<int32_t> binaries;
  for (const auto& [binary, start, bias] : file.modules) {
    const std::string key = binary.build_id.empty()
                                ? fmt::format("{} {}", binary.path, binary.fingerprint)
                                : binary.build_id;
    const auto [number, is_new] = intern(binaries_, key, profile_.binaries);
    if (is_new) profile_.binaries.push_back(binary);
    binaries.push_back(static_cast<int32_t>(number));
  }
  const std::optional<int64_t> rank = rank_of(file);
  if (!filter_.ranks.empty() && !filter_.ranks.contains(rank.value_or(-1))) return;
  add_sample(rank, {});
  const std::vector<uint64_t>& counts =
      file.heap && filter_.moment == Moment::peak ? file.peaks : file.counts;
  add_totals(file, std::reduce(counts.begin(), counts.end()));
  if (file.heap) add_heap_totals(*file.heap);

  // A file also has nodes that only name something, or that another instance has sampled.
  std::vector<bool> is_used(file.nodes.size());
  for (size_t i = file.nodes.size(); i-- > 0;) {
    if (counts[i] > 0) is_used[i] = true;
    if (is_used[i] && file.nodes[i].parent != record::kNoParent)
      is_used[file.nodes[i].parent] = true;
  }
  std::vector<uint32_t> merged(file.nodes.size());
  std::vector<uint64_t> roots(file.nodes.size());
  for (size_t i = 0; i < file.nodes.size(); ++i) {
    const record::ProfileNode& node = file.nodes[i];
    if (!is_used[i]) continue;
    const bool is_root = node.parent == record::kNoParent;
    roots[i] = is_root ? node.address : roots[node.parent];
    const bool is_complete = static_cast<record::End>(roots[i] % 256) == record::End::complete;
    const bool is_hidden =
        !is_root && (is_wrapper(file, node) || (filter_.python_only && !is_python(node)));
    if (!is_root)
      merged[i] = is_hidden ? merged[node.parent]
                            : node_for(merged[node.parent], site_for(file, node, binaries));
    if (is_root && !is_complete && !filter_.python_only)
      merged[i] = node_for(
          0, named_site(file.heap && roots[i] == record::kNoStack ? "[no stack]" : "[cut off]"));
    const uint8_t tags = ((roots[i] >> 8) & record::kLabelled) != 0 && file.span.begin_ns != 0
                             ? static_cast<uint8_t>(roots[i] >> 8)
                             : 0;
    if (counts[i] == 0 || merged[i] == 0 ||
        !is_wanted(tags, Cursor(as_bytes(file.names), roots[i] >> 16).string()))
      continue;
    const auto count = static_cast<double>(counts[i]);
    const double seconds =
        file.heap ? count : count * static_cast<double>(file.totals.period_ns) / 1e9;
    add_sample(
        rank, {merged[i], counts[i], seconds, tags, file.placement.is_inherited != 0, is_complete});
  }
}

void Builder::add(const NamedStack& stack) {
  if (!is_wanted(stack.sample.tags, stack.thread) ||
      (!filter_.ranks.empty() && !filter_.ranks.contains(stack.rank.value_or(-1))))
    return;
  Sample sample = stack.sample;
  for (const NamedStack::Frame& frame : stack.frames) {
    if (frame.function.is_python || !filter_.python_only)
      sample.node = node_for(sample.node, site_at(frame));
  }
  if (sample.node != 0) add_sample(stack.rank, sample);
}

bool Builder::is_wanted(uint8_t tags, std::string_view thread) const {
  if (filter_.thread.empty()) return true;
  return filter_.thread == "main" ? (tags & record::kMainThread) != 0
                                  : tags != 0 && thread == filter_.thread;
}

// Without a count, it only makes the rank a member.
void Builder::add_sample(std::optional<int64_t> rank, Sample sample) {
  const auto [number, is_new] = intern(members_, rank.value_or(-1), profile_.members);
  Member& member = is_new ? profile_.members.emplace_back(rank) : profile_.members[number];
  if (sample.count == 0) return;
  if ((sample.tags & record::kCollecting) != 0)
    sample.node = node_for(sample.node, named_site("[garbage collection]"));
  if ((sample.tags & record::kAwaitsGil) != 0)
    sample.node = node_for(sample.node, named_site("[waiting for the GIL]"));
  if (!profile_.wall && (sample.tags & record::kBlocked) != 0)
    return member.waits.push_back(sample);
  member.samples.push_back(sample);
  profile_.totals.samples += sample.count;
  profile_.totals.complete += sample.is_complete ? sample.count : 0;
  profile_.totals.seconds += sample.seconds;
}

void Builder::resolve(int32_t number, const std::vector<Site*>& sites,
                      const symbols::SearchPaths& paths, bool inlines, Warnings& warnings) {
  const Binary& binary = profile_.binaries[number];
  const elf::ImagePtr image = symbols::find_binary(binary, paths, warnings);
  symbols::Symbolizer symbolizer(image, binary.build_id, paths, warnings,
                                 symbols::Symbolizer::Cache::use, binary.fingerprint);
  std::vector<uint64_t> addresses;
  addresses.reserve(sites.size());
  for (const Site* site : sites) addresses.push_back(site->address);
  const std::vector<symbols::Answer> answers = symbolizer.lookup(addresses);

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (size_t i = 0; i < sites.size(); ++i) {
    const symbols::Answer& answer = answers[i];
    for (size_t level = inlines ? 0 : answer.depth() - 1; level < answer.depth(); ++level) {
      const dwarf::Place place = answer.level(level).place;
      Function function{answer.display_name(level),
                        std::string(symbols::without_version(answer.linker_name(level))),
                        binary.path, std::string(place.file)};
      if (level + 1 == answer.depth() && !answer.symbol.empty())
        function.address = addresses[i] - answer.symbol_offset;
      if (function.name.empty()) {
        function.address = image ? function_start(*image, addresses[i]) : 0;
        function.symbol = function.name =
            function.address == 0
                ? fmt::format("[{}]", base_name(binary.path))
                : fmt::format("{}+{:#x}", base_name(binary.path), function.address);
      }
      sites[i]->lines.push_back(
          {function_for(std::move(function)), std::string(place.file), place.line});
    }
  }
}

// The node of the innermost call that is not an allocator's own.
uint32_t Builder::outside_allocators(uint32_t node) {
  for (; profile_.nodes[node].parent != 0; node = profile_.nodes[node].parent) {
    const auto [parent, number] = profile_.nodes[node];
    Site site = profile_.sites[number];
    const auto caller = std::ranges::find_if(site.lines, [&](const Line& line) {
      return !is_allocator(profile_.functions[line.function], line);
    });
    if (caller == site.lines.begin()) break;
    if (caller == site.lines.end()) continue;
    site.lines.erase(site.lines.begin(), caller);
    const auto [outer, is_new] = intern(named_sites_, std::to_string(number), profile_.sites);
    if (is_new) profile_.sites.push_back(std::move(site));
    return node_for(parent, outer);
  }
  return node;
}

Profile Builder::finish(const symbols::SearchPaths& paths, bool inlines, Warnings& warnings) {
  std::vector<std::vector<Site*>> sites(profile_.binaries.size());
  for (Site& site : profile_.sites) {
    if (site.binary >= 0) sites[site.binary].push_back(&site);
  }
  parallel_for(sites.size(), [&](size_t i) {
    if (!sites[i].empty()) resolve(static_cast<int32_t>(i), sites[i], paths, inlines, warnings);
  });
  std::ranges::sort(profile_.members, {}, &Member::rank);
  tell_namesakes_apart();
  for (Member& member : profile_.memory ? profile_.members : std::span<Member>()) {
    for (Sample& sample : member.samples) sample.node = outside_allocators(sample.node);
  }
  if (filter_.folds_start_up) fold_start_up(profile_, node_for(0, named_site(kStartUpName)));
  if (profile_.wall && !filter_.keeps_idle) set_idle_apart(profile_);
  return std::move(profile_);
}

}  // namespace sonde::profile
