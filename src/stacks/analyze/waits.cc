#include "stacks/analyze/waits.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace sonde::stacks {
namespace {

using Operations = std::map<std::string_view, Wait::Kind>;

// In lower case and without underscores. Libraries' service threads are in none of these.
const Operations& operations() {
  static const Operations table = [] {
    Operations all;
    const auto add = [&](Wait::Kind kind, std::string_view names) {
      for (const std::string_view name : split(names, ' ')) all.emplace(name, kind);
    };
    add(Wait::collective,
        "allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast broadcast "
        "exscan "
        "gather gatherv reduce reducescatter reducescatterblock reducescatterv scan scatter "
        "scatterv "
        "neighborallgather neighboralltoall neighboralltoallv init initthread finalize commcreate "
        "commdup commsplit commsplittype cartcreate distgraphcreateadjacent intercommcreate "
        "wincreate winallocate winallocateshared winfence winfree fileopen fileclose filesetview "
        "filereadall filereadatall filewriteall filewriteatall comminitrank comminitrankconfig "
        "comminitrootinfo comminitclusterinfo commfinalize allgatherobject allgatherintotensor "
        "alltoallsingle broadcastobjectlist gatherobject monitoredbarrier reducescattertensor "
        "initprocessgroup newgroup");
    add(Wait::message,
        "send ssend recv mrecv sendrecv sendrecvreplace probe mprobe iprobe improbe wait waitall "
        "waitany waitsome test testall testany testsome winlock winunlock winwait winflush "
        "groupend "
        "batchsendrecv");
    add(Wait::abort, "abort");
    return all;
  }();
  return table;
}

constexpr std::string_view kDeviceCalls[] = {"aclrtMemcpy",
                                             "aclrtSynchronize",
                                             "clFinish",
                                             "clWaitForEvents",
                                             "cuCtxSynchronize",
                                             "cuEventSynchronize",
                                             "cuMemcpy",
                                             "cuStreamSynchronize",
                                             "cudaDeviceSynchronize",
                                             "cudaEventSynchronize",
                                             "cudaFree",
                                             "cudaMemcpy",
                                             "cudaStreamSynchronize",
                                             "hipDeviceSynchronize",
                                             "hipEventSynchronize",
                                             "hipMemcpy",
                                             "hipStreamSynchronize",
                                             "rtDeviceSynchronize",
                                             "rtEventSynchronize",
                                             "rtStreamSynchronize"};

Wait named(std::string_view call, std::string_view operation) {
  std::string plain = lower_case(operation);
  std::erase(plain, '_');
  // Fortran's bindings.
  for (const std::string_view suffix : {"f08ts", "f08", "f"}) {
    if (plain.ends_with(suffix)) plain.resize(plain.size() - suffix.size());
  }
  const auto found = operations().find(plain == "broadcast" ? "bcast" : plain);
  return found == operations().end() ? Wait{}
                                     : Wait{found->second, std::string(call), found->first};
}

Wait classify(const Level& level) {
  const std::string_view function = level.function;
  std::string_view name = function.substr(0, function.find_first_of("(<"));
  if (level.language == "python") {
    return level.file.ends_with("torch/distributed/distributed_c10d.py") ? named(name, name)
                                                                         : Wait{};
  }
  if (name.starts_with("PMPI_") || name.starts_with("pmpi_") || name.starts_with("pnccl")) {
    name.remove_prefix(1);
  }
  for (const std::string_view library : {"mpi_", "ompi_", "nccl", "hccl", "gloo::"}) {
    if (std::string_view rest = name; take_prefix(rest, library)) return named(name, rest);
  }
  if (name.starts_with("c10d::") && name.ends_with("::wait")) return named(name, "wait");
  const auto is_it = [&](std::string_view call) { return name.starts_with(call); };
  if (!std::ranges::any_of(kDeviceCalls, is_it)) return {};
  return {Wait::device, std::string(name), "device"};
}

}  // namespace

bool Wait::is_poll() const {
  return operation.starts_with("test") || operation == "iprobe" || operation == "improbe";
}

bool Wait::has_root() const {
  return operation == "bcast" || operation == "reduce" || operation.starts_with("broadcast") ||
         operation.starts_with("gather") || operation.starts_with("scatter");
}

Wait find_wait(const Thread& thread) {
  for (size_t frame = thread.frames.size(); frame-- > 0;) {
    const Levels& levels = *thread.frames[frame].levels;
    for (size_t level = levels.size(); level-- > 0;) {
      Wait wait = classify(levels[level]);
      if (wait.kind == Wait::none) continue;
      wait.frame = frame;
      wait.level = level;
      return wait;
    }
  }
  return {};
}

bool waits_for_mutex(const Thread& thread) {
  if (thread.detail.lock_owner == 0 || thread.state == 'R') return false;
  for (const Frame& frame :
       std::span(thread.frames).first(std::min<size_t>(thread.frames.size(), 4))) {
    for (const Level& level : *frame.levels) {
      if (level.function.find("pthread_mutex_lock") != std::string::npos) return true;
    }
  }
  return false;
}

bool is_system_frame(const Process& process, const Frame& frame) {
  if (frame.module < 0) return false;
  const std::string_view name = base_name(process.modules[frame.module].path);
  constexpr std::string_view kLibraries[] = {"[",     "libc.so",   "libc-",       "libpthread",
                                             "libm.", "libstdc++", "libgfortran", "ld-linux",
                                             "librt", "libgomp"};
  return std::ranges::any_of(kLibraries,
                             [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace sonde::stacks
