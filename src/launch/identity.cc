#include "launch/identity.h"

#include <unistd.h>

#include <random>

#include "base/error.h"
#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "record/format.h"
#include "record/secrets.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

// MPICH's launcher puts no id into the variables, but each of its proxies names its port.
std::string hydra_port() {
  int pid = getppid();
  for (int depth = 0; depth < 8 && pid > 1; ++depth, pid = stacks::parent_of(pid)) {
    const std::vector<std::string> words = stacks::command_of(pid);
    const auto flag = std::ranges::find(words, "--control-port");
    if (flag != words.end() && flag + 1 != words.end()) return flag[1];
  }
  return {};
}

std::string launcher_lines() {
  std::string text;
  for (const char* name :
       {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT",
        "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "TORCHELASTIC_RUN_ID",
        "TORCHELASTIC_RESTART_COUNT", "MASTER_PORT"}) {
    // Under mpirun, the first node's ranks are in no Slurm step and the others are.
    if (name == std::string_view("SLURM_STEP_ID") && !environment("OMPI_COMM_WORLD_RANK").empty())
      continue;
    if (!environment(name).empty()) text += fmt::format("{}={}\n", name, environment(name));
  }
  if (const std::string port = environment("PMI_RANK").empty() ? "" : hydra_port(); !port.empty())
    text += fmt::format("launcher={}\n", port);
  return text + fmt::format("size={}\n", record::own_placement().job_size);
}

std::string launchers_id() {
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PMIX_NAMESPACE", "PMI_JOBID",
                           "TORCHELASTIC_RUN_ID"}) {
    if (std::string id = environment(name); !id.empty() && id != "none") return id;
  }
  return environment("PMI_RANK").empty() ? "" : hydra_port();
}

int32_t first_count(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const int32_t count = record::parse_count(environment(name)); count >= 0) return count;
  }
  return -1;
}

int32_t own_node_rank() { return first_count({"NODE_RANK", "PET_NODE_RANK", "GROUP_RANK"}); }

// torchrun's workers on one of several nodes. Under an MPI launcher, all output comes here anyway.
std::optional<Share> share_of_worker(int pid) {
  const std::string block = stacks::proc_file(pid, "environ");
  const auto number = [&](const char* name) {
    return record::parse_count(record::find_variable(block, name));
  };
  const int32_t first = number("RANK") - number("LOCAL_RANK");
  const int32_t here = number("LOCAL_WORLD_SIZE");
  if (number("LOCAL_RANK") < 0 || first < 0 || here < 1 || here >= number("WORLD_SIZE") ||
      number("PMIX_RANK") >= 0 || number("PMI_RANK") >= 0)
    return std::nullopt;
  return Share{number("WORLD_SIZE"), first, first + std::min(here - 1, INT32_MAX - first)};
}

}  // namespace

JobIdentity::JobIdentity(const std::string& given)
    : id(given.empty() ? launchers_id() : given),
      marker(fmt::format("sonde run folder {}\n", record::kVersion)),
      has_peers(!given.empty() || own_rank().number >= 0) {
  if (given.size() > 200 || printable(given) != given || given.find(' ') != given.npos)
    throw UsageError("--job takes one word of at most 200 characters");
  if (!given.empty()) marker += fmt::format("job={}\n", given);
  if (has_peers) marker += launcher_lines();
  key = (has_peers ? record::checksum(as_bytes(marker)) : std::random_device()()) | 1;
  seat = !has_peers               ? "none"
         : own_rank().number >= 0 ? std::to_string(own_rank().number)
         : own_node_rank() >= 0
             ? fmt::format("node-{}", own_node_rank())
             : fmt::format("host-{:08x}", record::checksum(as_bytes(host_name())));
}

Share own_share(std::span<const int> pids) {
  const record::Placement own = record::own_placement();
  const int32_t size = own.job_size > 0 || own.launcher != record::Launcher::slurm
                           ? own.job_size
                           : first_count({"SLURM_NTASKS"});
  for (const int pid : own.rank <= 0 && size <= 1 ? pids : std::span<const int>()) {
    if (const std::optional<Share> share = share_of_worker(pid)) return *share;
  }
  if (own.rank >= 0) return {std::max(size, 0), own.rank, own.rank};
  const int32_t node =
      first_count({"NNODES", "PET_NNODES"}) > 0 || own_node_rank() > 0 ? own_node_rank() : -1;
  return {node >= 0 ? std::max(first_count({"NNODES", "PET_NNODES"}), 0) : 0, node, node};
}

std::span<char> own_command_line() {
  const std::string stat = try_read_file("/proc/self/stat").value_or("");
  const int64_t begin = stacks::stat_field(stat, 48);
  const int64_t end = stacks::stat_field(stat, 49);
  return {reinterpret_cast<char*>(begin),
          static_cast<size_t>(begin > 0 && end > begin ? end - begin : 0)};
}

std::optional<StoreAddress> chosen_store(const std::string& given) {
  const std::string inherited = environment(kStoreVariable);
  record::hide_passwords(own_command_line());
  if (inherited.find('@') != inherited.npos) {
    record::hide_passwords({getenv(kStoreVariable), inherited.size()});
    unsetenv(kStoreVariable);
  }
  const std::string& url = given.empty() ? inherited : given;
  return url.empty() ? std::nullopt : std::optional(StoreAddress::parse(url));
}

}  // namespace sonde::launch
