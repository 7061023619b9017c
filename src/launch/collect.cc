#include "launch/collect.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <map>
#include <thread>

#include "base/program.h"
#include "base/text.h"
#include "launch/link/evidence.h"
#include "launch/link/store_link.h"

namespace sonde::launch {
namespace {

constexpr size_t kMostHosts = 100'000;
constexpr size_t kMostTransfers = 16;
constexpr uint64_t kLargestHostFolder = uint64_t{64} << 30;

// Another job's evidence must be neither mixed in nor replaced.
void prepare_collection(const std::string& folder, const std::string& source) {
  const std::string marker =
      fmt::format("sonde run folder {}\ncollected={}\n", record::kVersion, source);
  const std::string path = join_path(folder, record::kMarkerName);
  std::error_code error;
  if (std::filesystem::exists(folder, error) && !std::filesystem::is_empty(folder, error) &&
      try_read_file(path) != marker)
    fail("{}: it holds something else; name a new or empty folder with -o", folder);
  make_private_directory(folder);
  write_atomically(path, marker, 0600);
}

std::vector<std::string> command_for(const Hosts& hosts, const std::string& host) {
  constexpr const char* kPrograms[] = {"ssh", "srun", "kubectl"};
  std::vector<std::string> words = {find_program(kPrograms[hosts.via])};
  if (words[0].empty()) fail("{} is not installed", kPrograms[hosts.via]);
  const auto add = [&](const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  const bool is_in_home = hosts.via == Hosts::ssh && hosts.folder.starts_with("~/");
  // ssh starts in the home folder, and a job in the folder from which it was submitted.
  const std::string folder = is_in_home ? "./" + hosts.folder.substr(2)
                             : hosts.via == Hosts::kubectl
                                 ? hosts.folder
                                 : std::filesystem::absolute(hosts.folder).native();
  const std::vector<std::string> tar = {"tar",
                                        "-C",
                                        folder,
                                        fmt::format("--exclude=./{}", record::kNodesFolder),
                                        fmt::format("--exclude=*{}", record::kReserveName),
                                        "-czf",
                                        "-",
                                        "."};
  if (hosts.via == Hosts::kubectl) add({"exec"});
  add(hosts.options);
  if (hosts.via == Hosts::kubectl) add({host, "--"});
  if (hosts.via == Hosts::srun) add({"--overlap", "--nodes=1", "--ntasks=1", "--nodelist=" + host});
  if (hosts.via != Hosts::ssh) {
    add(tar);
    return words;
  }
  // sshd gives its command to a shell, whatever the client does.
  std::string line;
  for (const std::string& word : tar) line += (line.empty() ? "" : " ") + shell_word(word);
  add({"-T", "-o", "BatchMode=yes", "--", host, line});
  return words;
}

// One host's folder, on its way into a file that has no name.
class Transfer {
 public:
  Transfer(const Hosts& hosts, std::string name, const std::string& folder)
      : host(std::move(name)),
        output_(nameless_file(folder)),
        errors_(nameless_file(folder)),
        patience_(hosts.patience) {
    pid_ = start_program(command_for(hosts, host), {kNoStream, output_.get(), errors_.get()});
  }
  Transfer(const Transfer&) = delete;
  ~Transfer() {
    if (pid_ != 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  // True once it has ended, or has sent nothing for too long.
  bool is_over() {
    if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == pid_) pid_ = 0;
    if (const off_t size = lseek(output_.get(), 0, SEEK_CUR); std::exchange(size_, size) != size)
      grown_ = Clock::now();
    return pid_ == 0 || Clock::now() - grown_ > patience_ ||
           static_cast<uint64_t>(size_) > kLargestHostFolder;
  }

  // tar also fails if a running job changes a file, so only the archive tells success.
  Blob finish() {
    if (pid_ != 0)
      fail("it sent nothing for {:g} s, or more than {} GiB", patience_.count(),
           kLargestHostFolder >> 30);
    const Blob packed = map_file(fmt::format("/proc/self/fd/{}", output_.get()));
    // A login script may print something first.
    const size_t start = as_text(packed.bytes).substr(0, 1 << 16).find("\x1f\x8b");
    if (start == std::string_view::npos) fail("{}", complaint());
    return {packed.bytes.subspan(start), packed.owner};
  }

  bool has_complained() const { return lseek(errors_.get(), 0, SEEK_END) > 0; }

  std::string complaint() const {
    const std::string text = read_head(fmt::format("/proc/self/fd/{}", errors_.get()), 4096);
    return trim(text).empty() ? "it has no run folder there"
                              : shortened(split_lines(trim(text))[0], 300);
  }

  const std::string host;

 private:
  static Descriptor nameless_file(const std::string& folder) {
    std::string path = join_path(folder, ".transfer-XXXXXX");
    Descriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (!file) fail_errno(folder, "write");
    unlink(path.c_str());
    return file;
  }

  Descriptor output_;
  Descriptor errors_;
  Seconds patience_;
  pid_t pid_ = 0;
  off_t size_ = 0;
  Clock::time_point grown_ = Clock::now();
};

std::string node_of(const std::string& host) {
  const std::string prefix = record::host_prefix(host);
  return prefix.substr(0, prefix.size() - 1);
}

// A node's own disk may still hold the folder of an earlier job. The job of most hosts is meant.
void drop_other_jobs(const std::string& folder, Collected& collected) {
  const auto path_of = [&](const std::string& host) {
    return fmt::format("{}/{}/{}", folder, record::kNodesFolder, node_of(host));
  };
  std::map<std::string, std::string> markers;
  std::map<std::string, size_t> counts;
  for (const std::string& host : collected.hosts) {
    const std::string text = read_head(join_path(path_of(host), record::kMarkerName), 4096);
    for (const std::string_view line : split_lines(text)) {
      if (!line.starts_with("TORCHELASTIC_RESTART_COUNT")) markers[host] += line;
    }
    ++counts[markers[host]];
  }
  if (counts.size() < 2) return;
  const std::string usual = std::ranges::max(
      collected.hosts, {}, [&](const std::string& host) { return counts[markers[host]]; });
  std::erase_if(collected.hosts, [&](const std::string& host) {
    if (markers[host] == markers[usual] || markers[host].empty()) return false;
    std::filesystem::remove_all(path_of(host));
    collected.missing.push_back({host, {}, "its folder is of another job than that of " + usual});
    return true;
  });
}

// Hosts that share their folder all send the same records, which must not count twice.
void receive_folder(Transfer& transfer, const std::string& folder, std::set<std::string>& records,
                    Warnings& warnings) {
  const std::string node = node_of(transfer.host);
  std::set<std::string> own;
  bool has_any = false;
  const auto is_wanted = [&](const std::string& name) {
    has_any = true;
    if (name == record::kMarkerName) return true;
    const bool is_unique =
        record::part_of(name) != record::Part::foreign || name.starts_with("output-rank");
    return !is_unique || name.starts_with("output.log") ||
           (!records.contains(name) && own.insert(name).second);
  };
  const Blob packed = transfer.finish();
  try {
    unpack_evidence(packed.bytes, folder, node, kLargestHostFolder, is_wanted, warnings);
  } catch (const Error&) {
    if (has_any || !transfer.has_complained()) throw;
  }
  if (!has_any) fail("{}", transfer.complaint());
  records.merge(own);
}

void expand_brackets(const std::string& done, std::string_view rest,
                     std::vector<std::string>& hosts) {
  const size_t open = rest.find('[');
  const size_t close = rest.find(']');
  if (hosts.size() >= kMostHosts || rest.size() > 4096)
    throw UsageError(fmt::format("--hosts takes at most {} hosts", kMostHosts));
  if (open == rest.npos && close == rest.npos) return hosts.push_back(done + std::string(rest));
  if (close == rest.npos || open > close)
    throw UsageError("--hosts has a bracket without its partner");
  for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
    const auto numbers = parse_number_set(range);
    if (numbers.size() != 1) throw UsageError("--hosts takes ranges as in node[01-03,07]");
    const size_t width = std::min(range.find('-'), range.size());
    for (uint64_t number = numbers[0].first; number <= static_cast<uint64_t>(numbers[0].second);
         ++number)
      expand_brackets(fmt::format("{}{}{:0{}}", done, rest.substr(0, open), number, width),
                      rest.substr(close + 1), hosts);
  }
}

}  // namespace

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> all;
  for (size_t start = 0, at = 0, depth = 0; at <= list.size(); ++at) {
    if (at < list.size() && (list[at] == '[' || list[at] == ']')) depth = list[at] == '[' ? 1 : 0;
    if (at < list.size() &&
        (depth > 0 || std::string_view(", \t\r\n").find(list[at]) == std::string_view::npos))
      continue;
    if (at > start) expand_brackets("", list.substr(start, at - start), all);
    start = at + 1;
  }
  std::set<std::string> seen;
  std::erase_if(all, [&](const std::string& host) { return !seen.insert(host).second; });
  for (const std::string& host : all) {
    if (host.starts_with('-') || host.starts_with('.') || host.size() > 200 ||
        printable(host) != host)
      throw UsageError(fmt::format("--hosts: {} is no host's name", shortened(host, 80)));
  }
  if (all.empty()) throw UsageError("--hosts names no host");
  return all;
}

Collected collect_from_store(const StoreAddress& store, const std::string& job_id,
                             const std::string& folder, Warnings& warnings) {
  StoreLink link(store, job_id);
  prepare_collection(folder, fmt::format("{} {}", job_id, link.attempt()));
  Survey survey = ask_nodes(link, {new_ticket(), Request::look});
  fetch_evidence(link, survey, folder, 0, warnings);
  note_missing(folder, survey.silent, survey.absent_ranks());
  Collected collected;
  for (const NodeState& node : survey.heard) collected.hosts.push_back(node.host);
  for (const NodeState& node : survey.silent) {
    const bool has_some =
        is_directory(fmt::format("{}/{}/{}", folder, record::kNodesFolder, node.name));
    collected.missing.push_back({node.host, node.ranks,
                                 node.phase == NodeState::ended
                                     ? "the store has no usable evidence of it"
                                 : has_some ? "it does not answer; what it sent earlier is here"
                                            : "it does not answer"});
  }
  if (const job::RankSet absent = survey.absent_ranks(); !absent.empty())
    collected.missing.push_back({"", absent, "not heard of in this attempt"});
  return collected;
}

Collected collect_from_hosts(const Hosts& hosts, const std::string& folder, Warnings& warnings) {
  command_for(hosts, "");
  prepare_collection(folder, printable(hosts.folder));
  Collected collected;
  std::vector<NodeState> missing;
  std::set<std::string> records;
  std::deque<Transfer> transfers;
  for (size_t next = 0; next < hosts.names.size() || !transfers.empty(); transfers.pop_front()) {
    while (next < hosts.names.size() && transfers.size() < kMostTransfers)
      transfers.emplace_back(hosts, hosts.names[next++], folder);
    Transfer& first = transfers.front();
    while (!first.is_over()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    try {
      receive_folder(first, folder, records, warnings);
      collected.hosts.push_back(first.host);
    } catch (const Error& error) {
      collected.missing.push_back({first.host, {}, error.what()});
    }
  }
  drop_other_jobs(folder, collected);
  for (const Collected::Missing& one : collected.missing) missing.push_back({.host = one.host});
  note_missing(folder, missing, {});
  return collected;
}

}  // namespace sonde::launch
