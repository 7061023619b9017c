#include "profile/builder.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "base/terminal.h"
#include "profile/function_start.h"
#include "symbols/demangle.h"
#include "symbols/symbolizer.h"

namespace sonde::profile {
namespace {

constexpr size_t kLargestProfile = size_t{2} << 30;

template <typename Map, typename Key, typename Items>
std::pair<uint32_t, bool> intern(Map& numbers, Key&& key, const Items& items) {
  const auto [entry, is_new] = numbers.try_emplace(std::forward<Key>(key), items.size());
  return {entry->second, is_new};
}

}  // namespace

// Where there are ranks, mpirun and its like are not part of the job.
void Builder::reset_for(record::Launcher launcher) {
  *this = {};
  launcher_ = launcher;
}

uint32_t Builder::function_for(Function function) {
  const auto [number, is_new] =
      intern(functions_, function.name + '\0' + function.module, profile_.functions);
  if (is_new) {
    profile_.functions.push_back(std::move(function));
  } else if (profile_.functions[number].address == 0) {
    profile_.functions[number].address = function.address;
  }
  return number;
}

uint32_t Builder::named_site(std::string_view function, std::string_view file, uint32_t line) {
  const auto [number, is_new] =
      intern(named_sites_, fmt::format("{}\n{}\n{}", function, file, line), profile_.sites);
  if (is_new) {
    // Python's modules all have the same name, and many of its methods do.
    const std::string name =
        file.empty() ? std::string(function) : fmt::format("{} ({})", function, base_name(file));
    const uint32_t own = function_for({name, name, std::string(file), std::string(file)});
    profile_.sites.push_back({.lines = {{own, std::string(file), line}}});
  }
  return number;
}

uint32_t Builder::site_for(const ProfileFile& file, const record::ProfileNode& node,
                           std::span<const int32_t> binaries) {
  if (node.module == record::kPythonSite) {
    Cursor cursor(as_bytes(file.names), node.address);
    const uint32_t line = cursor.u32();
    const std::string_view function = cursor.string();
    return named_site(function.substr(0, 256), cursor.string().substr(0, 1024), line);
  }
  if (node.module < 0 || node.module >= std::ssize(binaries)) return named_site("[unknown]", "", 0);
  const ProfileFile::Module& module = file.modules[node.module];
  if (module.binary.path.empty()) return named_site("[generated code]", "", 0);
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
  totals.samples += samples;
  totals.seconds += static_cast<double>(samples) * period;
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

void Builder::add(const ProfileFile& file) {
  if (file.process.launcher < launcher_) return;
  if (file.process.launcher > launcher_) reset_for(file.process.launcher);
  std::vector<int32_t> binaries;
  for (const auto& [binary, start, bias] : file.modules) {
    const std::string key = binary.build_id.empty()
                                ? fmt::format("{} {}", binary.path, binary.fingerprint)
                                : binary.build_id;
    const auto [number, is_new] = intern(binaries_, key, profile_.binaries);
    if (is_new) profile_.binaries.push_back(binary);
    binaries.push_back(static_cast<int32_t>(number));
  }
  const int32_t rank = std::max(file.process.rank, -1);
  const auto [member, is_new] = intern(members_, rank, profile_.members);
  if (is_new) profile_.members.push_back({rank < 0 ? std::nullopt : std::optional<int64_t>(rank)});

  // A file also has nodes that only name something, or that another instance has sampled.
  std::vector<bool> is_used(file.nodes.size());
  for (size_t i = file.nodes.size(); i-- > 0;) {
    if (file.counts[i] > 0) is_used[i] = true;
    if (is_used[i] && file.nodes[i].parent != record::kNoParent)
      is_used[file.nodes[i].parent] = true;
  }
  std::vector<uint32_t> merged(file.nodes.size());
  std::vector<bool> is_complete(file.nodes.size());
  uint64_t samples = 0;
  for (size_t i = 0; i < file.nodes.size(); ++i) {
    const record::ProfileNode& node = file.nodes[i];
    if (!is_used[i]) continue;
    const bool is_root = node.parent == record::kNoParent;
    is_complete[i] = is_root ? static_cast<record::End>(node.address % 256) == record::End::complete
                             : is_complete[node.parent];
    // The recorder's wrappers are no part of the job; their own time is their caller's.
    const bool is_wrapper = node.module >= 0 && node.module < std::ssize(binaries) &&
                            file.modules[node.module].binary.path.ends_with(record::kRecorderName);
    if (!is_root)
      merged[i] = is_wrapper ? merged[node.parent]
                             : node_for(merged[node.parent], site_for(file, node, binaries));
    if (is_root && !is_complete[i]) merged[i] = node_for(0, named_site("[cut off]", "", 0));
    const uint64_t count = merged[i] == 0 ? 0 : file.counts[i];
    if (count == 0) continue;
    samples += count;
    if (is_complete[i]) profile_.totals.complete += count;
    profile_.members[member].samples.push_back(
        {merged[i], count,
         static_cast<double>(count) * static_cast<double>(file.totals.period_ns) / 1e9});
  }
  add_totals(file, samples);
}

void Builder::resolve(int32_t number, const std::vector<Site*>& sites,
                      const symbols::SearchPaths& paths, bool inlines, Warnings& warnings) {
  const Binary& binary = profile_.binaries[number];
  const elf::ImagePtr image = symbols::find_binary(binary, paths, warnings);
  symbols::Symbolizer symbolizer(image, binary.build_id, paths, warnings);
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

Profile Builder::finish(const symbols::SearchPaths& paths, bool inlines, Warnings& warnings) {
  std::vector<std::vector<Site*>> sites(profile_.binaries.size());
  for (Site& site : profile_.sites) {
    if (site.binary >= 0) sites[site.binary].push_back(&site);
  }
  parallel_for(sites.size(), [&](size_t i) {
    if (!sites[i].empty()) resolve(static_cast<int32_t>(i), sites[i], paths, inlines, warnings);
  });
  std::ranges::sort(profile_.members, {}, &Member::rank);
  return std::move(profile_);
}

Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options,
                     Warnings& warnings) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!is_directory(path)) files.push_back(path);
    for (const std::string& name :
         is_directory(path) ? list_files(path, warnings) : std::vector<std::string>()) {
      if (name.ends_with(record::kProfileSuffix)) files.push_back(join_path(path, name));
    }
  }
  if (files.empty()) {
    fail(
        "{}: no profile is in this folder: the job was not run with --profile, or ended before its "
        "first sample",
        paths[0]);
  }
  Builder builder;
  const Progress progress("Reading", files.size());
  for (size_t i = 0, failures = 0; i < files.size(); progress.show(++i)) {
    try {
      builder.add(
          parse_profile_file(files[i], as_bytes(read_file(files[i], kLargestProfile)), warnings));
    } catch (const Error& error) {
      if (++failures == files.size()) throw;
      warnings.add(error.what());
    }
  }
  return builder.finish(options.paths, options.inlines, warnings);
}

}  // namespace sonde::profile
