#include "profile/analyze/memory.h"

#include <algorithm>

#include "base/text.h"
#include "profile/read/load.h"

namespace sonde::profile {
namespace {

using BytesByPlace = std::map<Place, uint64_t>;

Place place_of(const Profile& profile, const Line* line) {
  if (line == nullptr) return {};
  return {std::string(profile.functions[line->function].plain_name()), line->file, line->number};
}

BytesByPlace bytes_by_place(const Profile& profile, const Attribution& attribution,
                            const Member& member) {
  std::map<const Line*, uint64_t> by_line;
  for (const Sample& sample : member.samples) by_line[attribution.line_of(sample)] += sample.count;
  BytesByPlace places;
  for (const auto& [line, bytes] : by_line) places[place_of(profile, line)] += bytes;
  return places;
}

Spread spread_at(const Place& place, const std::vector<BytesByPlace>& members) {
  Spread spread;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto found = members[i].find(place);
    const uint64_t count = found == members[i].end() ? 0 : found->second;
    const auto bytes = static_cast<double>(count);
    spread.samples += count;
    spread.average += bytes / static_cast<double>(members.size());
    if (i == 0 || bytes > spread.highest)
      std::tie(spread.highest, spread.highest_member) = std::pair(bytes, i);
    if (i == 0 || bytes < spread.lowest)
      std::tie(spread.lowest, spread.lowest_member) = std::pair(bytes, i);
  }
  return spread;
}

// A process that has called exec has a file for each program.
std::optional<ProfileFile> last_profile_of(std::span<const File> files, const std::string& host,
                                           int64_t pid, Warnings& warnings) {
  const std::string prefix = fmt::format("{}{}-", record::host_prefix(host), pid);
  std::optional<ProfileFile> last;
  for (const File& file : files) {
    if (base_name(file.name()).find(prefix) == std::string_view::npos) continue;
    try {
      ProfileFile found = read_profile(file, warnings);
      if (found.heap && found.host == host && found.process.pid == pid &&
          (!last || found.span.begin_ns > last->span.begin_ns))
        last = std::move(found);
    } catch (const Error& error) {
      warnings.add(error.what());
    }
  }
  return last;
}

}  // namespace

std::vector<Holding> holdings(const Profile& profile) {
  const Attribution attribution(profile);
  std::vector<BytesByPlace> members;
  BytesByPlace all;
  for (const Member& member : profile.members) {
    members.push_back(bytes_by_place(profile, attribution, member));
    all.insert(members.back().begin(), members.back().end());
  }
  std::vector<Holding> found;
  for (const auto& [place, bytes] : all) found.push_back({place, spread_at(place, members)});
  std::ranges::stable_sort(found, std::greater(),
                           [](const Holding& holding) { return holding.bytes.samples; });
  return found;
}

std::vector<RankHolding> holdings_by_rank(const Profile& profile) {
  const Attribution attribution(profile);
  std::vector<RankHolding> ranks;
  for (const Member& member : profile.members) {
    RankHolding own{ranks.size()};
    for (const auto& [place, count] : bytes_by_place(profile, attribution, member)) {
      const auto bytes = static_cast<double>(count);
      own.bytes += bytes;
      if (bytes > own.largest_bytes)
        std::tie(own.largest, own.largest_bytes) = std::pair(place, bytes);
    }
    ranks.push_back(std::move(own));
  }
  std::ranges::stable_sort(ranks, std::greater(), &RankHolding::bytes);
  return ranks;
}

std::optional<Holder> largest_holder(std::span<const File> heap_files, const std::string& host,
                                     int64_t pid, const symbols::SearchPaths& paths,
                                     Warnings& warnings) {
  const std::optional<ProfileFile> file = last_profile_of(heap_files, host, pid, warnings);
  if (!file) return std::nullopt;
  Builder builder(Filter{.moment = Moment::end});
  builder.add(*file);
  const Profile profile = builder.finish(paths, true, warnings);
  const RankHolding own = holdings_by_rank(profile).at(0);
  if (own.largest.function.empty()) return std::nullopt;
  const Attribution attribution(profile);
  const bool is_users = std::ranges::any_of(profile.members[0].samples, [&](const Sample& sample) {
    return attribution.is_users(sample) &&
           place_of(profile, attribution.line_of(sample)) == own.largest;
  });
  return Holder{{.function = own.largest.function,
                 .file = own.largest.file,
                 .line = own.largest.line,
                 .is_users = is_users},
                static_cast<int64_t>(own.largest_bytes),
                static_cast<int64_t>(std::min(own.bytes, 9e18)),
                static_cast<int64_t>(file->heap->resident)};
}

void look_up_names(std::span<const File> heap_files, const symbols::SearchPaths& paths) {
  Warnings ignored;
  Builder builder;
  for (const File& file : heap_files) {
    try {
      ProfileFile both = read_profile(file, ignored);
      std::ranges::transform(both.peaks, both.counts, both.peaks.begin(), std::plus());
      builder.add(both);
    } catch (const Error&) {
      continue;  // Loading it says why.
    }
  }
  builder.finish(paths, true, ignored);
}

bool is_allocator(const Function& function, const Line& line) {
  constexpr job::Words kNames(
      "strdup __strdup __GI___strdup strndup __strndup xmalloc xcalloc xrealloc c10::alloc_cpu "
      "c10::DefaultCPUAllocator::allocate");
  constexpr job::Words kPrefixes(
      "__rust_ __rdl_ alloc:: PyMem_ _PyMem_ at::empty at::_ops::empty at::native::empty "
      "at::detail::empty c10::impl::wrap_kernel_functor");
  if (function.is_python) return false;
  return function.name.starts_with("operator new") || kNames.has(function.plain_name()) ||
         !kPrefixes.prefix_of(function.name).empty() ||
         base_name(function.module).starts_with("libstdc++") ||
         line.file.find("/include/c++/") != std::string::npos;
}

std::vector<std::string> doubts_about_memory(const Profile& profile) {
  constexpr double kNotable = 512 << 20;
  if (!profile.memory) return {};
  const double held = profile.totals.seconds;
  const auto resident = static_cast<double>(profile.memory->resident);
  const double notable = kNotable * static_cast<double>(profile.memory->processes);
  std::vector<std::string> doubts;
  if (profile.memory->has_other_allocator)
    doubts.emplace_back(
        "the job has an allocator other than libc's; C++'s new may be missing from the profile, "
        "and so is all malloc if that allocator is linked statically");
  if (resident > 2 * held + notable)
    doubts.emplace_back(
        "far more is resident than the profile shows; the rest may be mapped files, memory shared "
        "with a parent or a driver, or what the allocator has kept after free");
  if (held > 2 * resident + notable)
    doubts.emplace_back(
        "far more is held than is resident; blocks count in full even if they were never written "
        "to");
  if (profile.totals.lost > 0)
    doubts.push_back(fmt::format("{} could not be recorded, so the sizes may be off",
                                 counted(profile.totals.lost, "sample")));
  return doubts;
}

std::string why_no_heap_profile() {
  return fmt::format(
      "no recorded process held {} MiB, or its malloc is out of reach, as in a static or sanitized "
      "program",
      record::kSmallestHeap >> 20);
}

}  // namespace sonde::profile
