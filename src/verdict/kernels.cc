#include "verdict/kernels.h"

#include "job/catalogue.h"
#include "stacks/analyze/findings.h"
#include "stacks/analyze/site.h"
#include "stacks/device_fault.h"
#include "verdict/launch_places.h"

namespace sonde::verdict {
namespace {

using job::Finding;
using job::Kind;
using job::Message;
using job::nested;
using record::launches::Blame;
using record::launches::Runtime;
using stacks::kernel_title;

// What is known of the whole job, looked up once for all its processes.
struct KernelScene {
  KernelScene(stacks::Analysis& stacks, stacks::Resolver& names, std::vector<Finding>& all)
      : analysis(stacks), resolver(names), findings(all) {
    for (const stacks::Process& process : analysis.processes) {
      const stacks::DeviceFault* fault = process.device_fault.get();
      if (fault != nullptr && fault->pid) cores[{fault->host, *fault->pid}] = fault;
      if (process.pid) processes[{process.host, *process.pid}] = &process;
    }
    for (size_t i = 0; i < findings.size(); ++i) {
      const job::Subject& subject = findings[i].subject;
      if (subject.pid) by_process.emplace(job::ProcessId{subject.host, *subject.pid}, i);
      if (findings[i].kind == Kind::printed_device_error) printed.push_back(i);
      has_succeeded |= findings[i].kind == Kind::job_succeeded;
      has_failed |= findings[i].kind == Kind::job_failed;
    }
  }

  const stacks::Process* find(const job::ProcessId& id) const {
    const auto found = processes.find(id);
    return found != processes.end() ? found->second : nullptr;
  }

  stacks::Analysis& analysis;
  stacks::Resolver& resolver;
  std::vector<Finding>& findings;
  std::map<job::ProcessId, const stacks::Process*> processes;
  std::map<job::ProcessId, const stacks::DeviceFault*> cores;
  std::multimap<job::ProcessId, size_t> by_process;
  std::vector<size_t> printed;
  bool has_succeeded = false;
  bool has_failed = false;
};

class KernelCase {
 public:
  KernelCase(KernelScene& scene, const stacks::LaunchRecord& record)
      : scene_(scene),
        record_(record),
        id_{record.host(), record.header().pid},
        process_(scene.find(id_)),
        places_(record, process_, scene.resolver) {
    if (const auto found = scene.cores.find(id_); found != scene.cores.end()) core_ = found->second;
  }

  void explain() {
    const Finding* crash = own(Kind::crashed) != nullptr ? own(Kind::crashed) : own(Kind::aborted);
    if (core_ != nullptr) {
      add_launch_of([&](std::string_view kernel) { return kernel == core_->kernel; });
    } else if (record_.header().notice.time_ns != 0) {
      add_fault();
    } else if (crash != nullptr && process_ != nullptr && process_->crashed_thread() != nullptr) {
      add_crash(*process_->crashed_thread());
    } else if (own(Kind::waits_for_device) != nullptr || own(Kind::kernel_unfinished) != nullptr) {
      add_wait();
    } else if (const std::string text = printed_text(); !text.empty()) {
      add_printed(text);
    }
  }

 private:
  template <typename Matches>
  Finding* own_if(const Matches& matches) const {
    for (auto [at, end] = scene_.by_process.equal_range(id_); at != end; ++at) {
      if (matches(scene_.findings[at->second])) return &scene_.findings[at->second];
    }
    return nullptr;
  }

  Finding* own(Kind kind) const {
    return own_if([&](const Finding& finding) { return finding.kind == kind; });
  }

  Finding about(Kind kind, int64_t time_ns) const {
    const job::Roster& roster = scene_.analysis.roster;
    Finding finding{.kind = kind, .subject = {.host = id_.host, .pid = id_.pid}};
    if (process_ != nullptr) {
      finding = stacks::finding_about(*process_, kind);
    } else if (const int32_t rank = record_.header().placement.rank; roster.ranks.contains(rank)) {
      finding.subject.ranks = {rank};
      finding.subject.is_helper = roster.find(id_.host, id_.pid) == nullptr;
    }
    finding.when = {.end_ns = time_ns,
                    .attempt = finding.when.attempt.value_or(roster.attempt_at(time_ns))};
    finding.source = {record_.path()};
    return finding;
  }

  // The device's errors that the process may have printed.
  std::string printed_text() const {
    const job::RankSet ranks = about(Kind::kernel_launched, 0).subject.ranks;
    std::string text;
    for (const size_t i : scene_.printed) {
      const Finding& error = scene_.findings[i];
      if (error.subject.ranks.empty() || error.subject.ranks.intersects(ranks))
        text += job::render(predicate_message(error)) + '\n';
    }
    return text;
  }

  // Makes that launch the finding's own place.
  void place(Finding& finding, uint32_t site) const {
    stacks::Process stack = places_.stack_of(site);
    finding.site = stacks::site_of(stack, stack.threads[0]);
    finding.site.callee.clear();
    finding.source = {record_.path()};
    scene_.analysis.launches.push_back(std::move(stack));
  }

  // A wait that ends in a fault may be for a library's kernel, which passes the record by.
  Message origin_message(const LaunchSuspects& suspects, const job::Site& site) const {
    if (suspects.launches.empty())
      return {record_.has_lost_unfinished() ? "origin.lost" : "origin.unseen"};
    if (!suspects.have_one_site())
      return {"origin.several", {{"list", nested(places_.list_message(suspects))}}};
    return {suspects.proof == LaunchSuspects::unfinished ? "origin.only" : "origin.known",
            {{"site", nested(site_message(site))}}};
  }

  bool has_ended_well() const {
    const auto has_class = [&](auto... classes) {
      return own_if([&](const Finding& f) {
               return ((f.kind_class() == classes) || ...) && f.kind != Kind::finished;
             }) != nullptr;
    };
    if (has_class(job::KindClass::end)) return false;
    // A process that fails leaves a file.
    return (scene_.has_succeeded && !scene_.has_failed) ||
           (process_ != nullptr ? process_->exit_status == 0 : scene_.has_failed);
  }

  static const char* advice_key(Blame blame, Runtime runtime, bool is_placed) {
    if (blame == Blame::hardware) return "kernel-advice.hardware";
    if (runtime == Runtime::cuda) return "kernel-advice.core";
    return is_placed ? "kernel-advice.code" : "kernel-advice.wait";
  }

  void add_fault() {
    const record::launches::Notice& notice = record_.header().notice;
    const record::launches::FaultCode* code = find_fault(notice.runtime, notice.code);
    if (code == nullptr) return;
    std::string_view kernel = record_.kernel_of(notice.kernel);
    const std::string text = printed_text();
    LaunchSuspects suspects = find_suspects(record_, [&](std::string_view other) {
      return kernel.empty() ? names_kernel(text, other) : kernel == other;
    });
    // The runtime has named a kernel, or a task, that is none of these.
    if (suspects.proof == LaunchSuspects::unfinished &&
        (!kernel.empty() || notice.task != record::launches::Task()))
      suspects = {};
    Finding finding =
        about(has_ended_well() ? Kind::kernel_fault_ignored : Kind::kernel_faulted, notice.time_ns);
    if (suspects.have_one_site()) place(finding, suspects.sites[0]);
    if (kernel.empty() && (suspects.have_one_site() || suspects.proof == LaunchSuspects::named))
      kernel = record_.kernel_of(suspects.sites[0]);
    if (suspects.proof != LaunchSuspects::numbered) finding.basis = job::Basis::inferred;
    finding.arguments = {
        {"kernel", kernel_title(kernel)},
        {"error", nested({"kernel-error",
                          {{"name", std::string(code->name)}, {"code", int64_t{code->code}}}})},
        {"origin", nested(origin_message(suspects, finding.site))},
        {"noticed", nested(places_.notice_message())},
        {"advice", nested({advice_key(code->blame, notice.runtime, suspects.sites.size() <= 1)})}};
    if (code->blame == Blame::either) finding.arguments.push_back({"may_be_reaction", int64_t{1}});
    finding.signature =
        fmt::format("{} {} {}:{}", code->name, kernel, finding.site.file, finding.site.line);
    scene_.findings.push_back(std::move(finding));
  }

  // False if no unfinished launch is of a kernel that passes the test.
  bool add_launch_of(const KernelTest& is_named) {
    const LaunchSuspects suspects = find_suspects(record_, is_named);
    if (suspects.sites.empty() || !is_named(record_.kernel_of(suspects.sites[0]))) return false;
    Finding finding = about(Kind::kernel_launched, suspects.launches[0].time_ns);
    if (suspects.have_one_site()) place(finding, suspects.sites[0]);
    finding.arguments = {
        {"kernel", kernel_title(record_.kernel_of(suspects.sites[0]))},
        {"list", nested(!suspects.have_one_site() ? places_.list_message(suspects) : Message())}};
    scene_.findings.push_back(std::move(finding));
    return true;
  }

  void add_pending(const LaunchSuspects& suspects) {
    if (suspects.launches.empty()) return;
    Finding finding = about(Kind::kernels_pending, suspects.launches[0].time_ns);
    if (suspects.have_one_site()) place(finding, suspects.sites[0]);
    finding.arguments = {{"list", nested(places_.list_message(suspects))}};
    scene_.findings.push_back(std::move(finding));
  }

  // ROCm answers a kernel's fault by aborting on a thread of its own.
  void add_crash(const stacks::Thread& thread) {
    if (add_launch_of([&](std::string_view kernel) {
          return !kernel.empty() && runs_kernel(*process_, thread, kernel);
        }))
      return;
    constexpr job::Words kRocm = "libhsa-runtime libamdhip";
    const bool is_in_rocm = std::ranges::any_of(thread.frames, [&](const stacks::Frame& frame) {
      return frame.module >= 0 &&
             !kRocm.prefix_of(base_name(process_->modules[frame.module].path)).empty();
    });
    if (const std::string text = printed_text(); is_in_rocm || !text.empty()) add_printed(text);
  }

  void add_printed(const std::string& text) {
    if (!add_launch_of([&](std::string_view kernel) { return names_kernel(text, kernel); }))
      add_pending(find_suspects(record_, {}));
  }

  void add_wait() {
    Finding* traced = own(Kind::kernel_unfinished);
    const LaunchSuspects suspects = find_suspects(record_, [&](std::string_view kernel) {
      if (traced != nullptr) return *traced->argument<std::string>("kernel") == kernel;
      return process_ != nullptr && std::ranges::any_of(process_->threads, [&](const auto& thread) {
               return runs_kernel(*process_, thread, kernel);
             });
    });
    // The process has gone on since its stacks were taken.
    if (suspects.launches.empty() ||
        (process_ != nullptr && suspects.launches[0].time_ns > process_->time_ns))
      return;
    const bool is_known = suspects.have_one_site() && suspects.proof != LaunchSuspects::unfinished;
    if (traced != nullptr) {
      if (is_known) place(*traced, suspects.sites[0]);
    } else if (is_known) {
      Finding finding = about(Kind::kernel_unfinished, suspects.launches[0].time_ns);
      place(finding, suspects.sites[0]);
      const size_t later = suspects.launches.size() - 1;
      finding.arguments = {{"kernel", kernel_title(record_.kernel_of(suspects.sites[0]))},
                           {"more", later > 0 ? std::to_string(later) : ""}};
      scene_.findings.push_back(std::move(finding));
    } else {
      add_pending(suspects);
    }
  }

  KernelScene& scene_;
  const stacks::LaunchRecord& record_;
  job::ProcessId id_;
  const stacks::Process* process_;  // Null if it has left no file.
  LaunchPlaces places_;
  const stacks::DeviceFault* core_ = nullptr;
};

}  // namespace

void explain_kernels(const std::vector<File>& files, stacks::Analysis& analysis,
                     stacks::Resolver& resolver, std::vector<Finding>& findings,
                     std::vector<std::string>& errors, Warnings& warnings) {
  if (files.empty()) return;
  KernelScene scene(analysis, resolver, findings);
  for (const File& file : files) {
    try {
      const stacks::LaunchRecord record(file.name(), file.read(record::launches::kLargestFile),
                                        warnings);
      KernelCase(scene, record).explain();
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
}

}  // namespace sonde::verdict
