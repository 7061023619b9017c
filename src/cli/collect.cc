#include "launch/collect.h"

#include <csignal>

#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "launch/identity.h"

namespace sonde::cli {
namespace {

class Collect : public Command {
 public:
  Collect() {
    name = "collect";
    summary = "Bring a job's evidence from a store or from its hosts into one folder";
    operands_help = "[DIR]  with --hosts: the run folder there (default: sonde.data)";
    options = {{"-o,--output", &output_, "DIR", "The folder to fill"},
               {"--store", &store_, "URL", "redis://host:port (default: SONDE_STORE)"},
               {"--job", &job_id_, "ID",
                "With a store: the job (default: SONDE_JOB, or the launcher's id)"},
               {"--hosts", &hosts_, "LIST", "Hosts or pods, as in a,b or node[01-08]"},
               {"--via", &via_, "PROGRAM", "With --hosts: ssh, srun or kubectl (default: ssh)"},
               {"--via-option", &via_options_, "WORD",
                "A word for that program, as in --via-option=--jobid=7"},
               {"--ssh-config", &ssh_config_, "FILE", "ssh's configuration"},
               {"--timeout", &timeout_s_, "SECONDS",
                "Give up a host that sends nothing for this time (default: 120)"},
               {"--json", &json_, "", "Print one JSON object"}};
  }

  int run() override {
    std::signal(SIGPIPE, SIG_IGN);
    if (output_.empty()) throw UsageError("name the folder to fill with -o");
    const launch::Collected found = hosts_.empty() ? from_store() : from_hosts();
    note_left_out();
    json_ ? print_json(found) : print_text(found);
    return found.missing.empty() ? kDone : kFailed;
  }

 private:
  launch::Collected from_store() {
    const std::optional<launch::StoreAddress> store = launch::chosen_store(store_);
    const std::string id =
        launch::JobIdentity(job_id_.empty() ? environment(launch::kJobVariable) : job_id_).id;
    if (!store) throw UsageError("give --store and --job, or --hosts");
    if (!operands.empty() || !via_.empty())
      throw UsageError("--via and a remote folder need --hosts");
    if (id.empty()) throw UsageError("name the job with --job");
    return collect_from_store(*store, id, output_, warnings_);
  }

  launch::Collected from_hosts() {
    constexpr std::string_view kWays[] = {"ssh", "srun", "kubectl"};
    const auto* way = std::ranges::find(kWays, via_.empty() ? "ssh" : via_);
    if (way == std::end(kWays)) throw UsageError("--via takes ssh, srun or kubectl");
    if (!store_.empty() || !job_id_.empty())
      throw UsageError("give either --hosts, or --store and --job");
    if (operands.size() > 1) throw UsageError("name one remote folder");
    check_seconds("--timeout", timeout_s_);
    launch::Hosts hosts{launch::expand_hosts(hosts_),
                        static_cast<launch::Hosts::Via>(way - std::begin(kWays)), via_options_,
                        operands.empty() ? record::kDefaultFolder : operands[0]};
    if (!ssh_config_.empty() && hosts.via == launch::Hosts::ssh)
      hosts.options.insert(hosts.options.end(), {"-F", ssh_config_});
    if (timeout_s_) hosts.patience = launch::Seconds(*timeout_s_);
    return collect_from_hosts(hosts, output_, warnings_);
  }

  void note_left_out() {
    const std::string nodes = join_path(output_, record::kNodesFolder);
    std::vector<std::string> lists =
        is_directory(nodes) ? list_files(nodes, warnings_) : std::vector<std::string>();
    std::erase_if(lists,
                  [](const std::string& path) { return base_name(path) != record::kLeftOutName; });
    if (!lists.empty())
      warnings_.add(fmt::format("some files of {} were too large for the store; see {}",
                                counted(lists.size(), "node"), join_path(nodes, lists[0])));
  }

  void print_json(const launch::Collected& found) const {
    Json missing = Json::array();
    for (const auto& [host, ranks, why] : found.missing)
      missing.push_back({{"host", or_null(host)}, {"ranks", or_null(ranks.text())}, {"why", why}});
    print_result(dump({{"output", output_},
                       {"hosts", found.hosts},
                       {"missing", missing},
                       {"warnings", warnings_.list()}}) +
                 '\n');
  }

  void print_text(const launch::Collected& found) const {
    std::string text = fmt::format("Collected {} into {}.\n", counted(found.hosts.size(), "node"),
                                   printable(output_));
    for (const auto& [host, ranks, why] : found.missing) {
      const std::string numbers =
          ranks.empty() ? "" : (ranks.size() == 1 ? "rank " : "ranks ") + ranks.text();
      text += printable(fmt::format("  Missing: {}{}{}: {}", numbers,
                                    host.empty() || ranks.empty() ? "" : " on ", host, why)) +
              '\n';
    }
    print_warnings(warnings_.list());
    print_result(!is_directory(join_path(output_, record::kNodesFolder))
                     ? text
                     : text + "Next: sonde report " + printable(shell_word(output_)) + '\n');
  }

  std::string output_;
  std::string store_;
  std::string job_id_;
  std::string hosts_;
  std::string via_;
  std::vector<std::string> via_options_;
  std::string ssh_config_;
  std::optional<double> timeout_s_;
  bool json_ = false;
  Warnings warnings_;
};

}  // namespace

Command& collect_command() { return the<Collect>(); }

}  // namespace sonde::cli
