#include "launch/link/evidence.h"

#include <algorithm>
#include <filesystem>

#include "base/compression.h"
#include "base/parallel.h"
#include "base/tar.h"
#include "base/text.h"
#include "record/reader.h"

namespace sonde::launch {
namespace {

constexpr uint64_t kLargestUnpackedBundle = uint64_t{1} << 30;
constexpr size_t kLogTail = size_t{1} << 20;

// All nodes together keep to about 2 GiB.
size_t bundle_limit(const NodeState& node) {
  const int64_t nodes = node.job_size / std::max<int64_t>(node.ranks.size(), 1);
  return std::clamp<size_t>((size_t{2} << 30) / std::max<int64_t>(nodes, 1), 256 << 10, 32 << 20);
}

int urgency_of(const std::string& name) {
  using enum record::Part;
  constexpr record::Part kOrder[] = {process, names,  variables, comm,    flight,    ras,  foreign,
                                     devices, system, heap,      profile, auxiliary, trace};
  return static_cast<int>(std::ranges::find(kOrder, record::part_of(name)) - std::begin(kOrder));
}

bool is_evidence(const std::string& name) {
  return !record::is_coordination(name) &&
         !name.starts_with(fmt::format("{}/", record::kNodesFolder));
}

bool is_of_node(std::string_view name, const NodeState& node) {
  if (take_prefix(name, "output-rank")) return node.ranks.contains(take_integer(name).value_or(-1));
  take_prefix(name, record::kSnapshotPrefix);
  return name.starts_with(record::host_prefix(node.host)) || name.ends_with(record::kNamesSuffix) ||
         name.ends_with(record::kVariablesSuffix);
}

// Of a long log, the last whole lines. A record that is mapped must be read, not mapped again.
std::optional<std::string> content_for(const std::string& path, size_t limit, bool& is_cut) {
  if (record::part_of(base_name(path)) != record::Part::foreign)
    return try_read_file(path, 8 * limit);
  try {
    const Blob whole = map_file(path);
    std::string_view text = as_text(whole.bytes);
    const size_t most = std::min(kLogTail, limit);
    is_cut = text.size() > most;
    if (is_cut) text.remove_prefix(text.size() - most);
    if (is_cut) text.remove_prefix(text.find('\n') + 1);
    return std::string(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string pack_evidence(const std::string& folder, const NodeState& node, bool is_shared,
                          bool with_values) {
  Warnings ignored;
  std::vector<std::string> names = list_files(folder, ignored, record::kNodesFolder);
  std::erase_if(names, [&](const std::string& name) {
    return !is_evidence(name) ||
           (!with_values && record::part_of(name) == record::Part::variables) ||
           (is_shared && !is_of_node(name, node));
  });
  std::ranges::stable_sort(names, {}, urgency_of);
  const size_t limit = bundle_limit(node);
  std::vector<TarMember> members;
  std::set<std::string> useless;  // The times of a log's lines, once it is cut.
  std::string left_out;
  size_t packed_size = 0;
  size_t size = 0;
  for (const std::string& name : names) {
    if (useless.contains(name)) continue;
    bool is_cut = false;
    std::optional<std::string> content = content_for(join_path(folder, name), limit, is_cut);
    if (content && !with_values && record::part_of(name) == record::Part::process)
      content = record::without_values(*content);
    const size_t cost = content ? gzip(*content).size() + 64 : limit + 1;
    const bool fits =
        packed_size + cost <= limit && size + content->size() <= kLargestUnpackedBundle / 2;
    if (is_cut) useless.insert(name + std::string(record::kTimesSuffix));
    if (!fits || is_cut) left_out += (fits ? "the start of " : "") + name + '\n';
    if (!fits) continue;
    packed_size += cost;
    size += content->size();
    members.push_back({name, std::move(*content)});
  }
  if (!left_out.empty()) members.push_back({std::string(record::kLeftOutName), left_out});
  return pack_tar(members);
}

void unpack_evidence(Bytes bundle, const std::string& folder, const std::string& node,
                     uint64_t limit, const std::function<bool(const std::string&)>& is_wanted,
                     Warnings& warnings) {
  namespace fs = std::filesystem;
  const std::string nodes = join_path(folder, record::kNodesFolder);
  const std::string draft = fmt::format("{}/.{:08x}-{}", nodes, new_ticket(), node);
  const std::string target = join_path(nodes, node);
  std::error_code error;
  try {
    extract_tar(
        node, bundle, draft, limit,
        [&](const std::string& name) {
          return (is_evidence(name) || name == record::kMarkerName) && is_wanted(name);
        },
        warnings);
    fs::remove_all(target, error);
    if (rename(draft.c_str(), target.c_str()) != 0) fail_errno(target, "write");
  } catch (const Error&) {
    fs::remove_all(draft, error);
    throw;
  }
}

void fetch_evidence(Link& link, Survey& survey, const std::string& folder, uint32_t own_folder,
                    Warnings& warnings) {
  // The snapshots of a silent node are from an earlier request, and fit only those of the same.
  const auto fetch = [&](std::span<const NodeState> nodes, bool is_current) {
    std::vector<std::string> names;
    for (const NodeState& node : nodes) names.push_back(node.name);
    std::vector<std::string> bundles = link.get_evidence(names);
    const auto is_wanted = [&](const std::string& name) {
      return is_current || !name.starts_with(record::kSnapshotPrefix);
    };
    parallel_for(names.size(), [&](size_t i) {
      try {
        if (!bundles[i].empty())
          unpack_evidence(as_bytes(bundles[i]), folder, names[i], kLargestUnpackedBundle, is_wanted,
                          warnings);
      } catch (const Error& error) {
        warnings.add(error.what());
        bundles[i].clear();
      }
    });
    return bundles;
  };
  // In batches, which bounds the memory here and in the server.
  const size_t batch =
      std::clamp<size_t>((survey.heard.size() + survey.silent.size()) / 32, 4, 256);
  std::vector<NodeState> lacking;
  for (std::vector<NodeState>* nodes : {&survey.heard, &survey.silent}) {
    const auto others = std::ranges::stable_partition(
        *nodes, [&](const NodeState& node) { return node.folder == own_folder; });
    for (std::span<NodeState> rest(others); !rest.empty();
         rest = rest.subspan(std::min(batch, rest.size()))) {
      const std::vector<std::string> bundles =
          fetch(rest.first(std::min(batch, rest.size())),
                nodes == &survey.heard || !survey.is_any_running);
      for (size_t i = 0; i < bundles.size() && nodes == &survey.heard; ++i) {
        if (bundles[i].empty()) lacking.push_back(std::exchange(rest[i], {}));
      }
    }
  }
  std::erase_if(survey.heard, [](const NodeState& node) { return node.name.empty(); });
  for (NodeState& node : lacking) survey.silent.emplace_back(std::move(node)).done = {};
}

}  // namespace sonde::launch
