// What sonde knows of each runtime: its libraries, the calls in which it waits, and its kernels
// that communicate. Header-only, since the libraries that programs link use it too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace sonde::job {

// Words with blanks between them.
class Words {
 public:
  constexpr Words(const char* text = "") : text_(text) {}

  // The first word for which `matches` holds; empty if there is none.
  template <typename Matches>
  constexpr std::string_view find(const Matches& matches) const {
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view word = {rest.data(), std::min(rest.find(' '), rest.size())};
      if (matches(word)) return word;
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
    return {};
  }

  constexpr bool has(std::string_view text) const {
    return !find([&](std::string_view word) { return word == text; }).empty();
  }
  constexpr std::string_view prefix_of(std::string_view text) const {
    return find([&](std::string_view word) { return text.starts_with(word); });
  }
  constexpr bool occur_in(std::string_view text) const {
    return !find([&](std::string_view word) { return text.find(word) != text.npos; }).empty();
  }

 private:
  std::string_view text_;
};

// From the least to the most telling.
enum class WaitKind : uint8_t {
  none,
  worker_loop,  // Where a worker waits for tasks, unless the user's code runs inside it.
  worker,       // For another thread, or for a child process.
  device,
  message,
  collective,
  abort,
};

// Calls that wait, and whose names say no operation.
struct NamedWait {
  WaitKind kind;
  Words functions;         // How their names start; in Python, their whole names.
  std::string_view file;   // How the path of their Python file ends; empty for native code.
  std::string_view shown;  // What users call it, where that is not the function's name.
  // With `worker`: a function that marks the thread which does the work, if no user's code does.
  std::string_view worker_function;
};

struct Runtime {
  std::string_view name;
  Words libraries;  // How their file names start.
  // The names of its communication calls are one of these and then an operation, in any case.
  Words prefixes;
  std::string_view shown_prefix;  // If set, calls are shown in C's spelling, from any language.
  std::string_view python_file;   // Its functions are named after operations.
  std::span<const NamedWait> waits;
  WaitKind unnamed = WaitKind::none;  // What a call into it is that has lost its name.
  Words namespaces;                   // Of its own threads, which abort when communication fails.
  Words kernels;  // How the names of its communication kernels start, in any case.
  std::string_view derived_process;  // In its traces, made from device events: no host activity.
  Words spins;  // Other functions whose time is only the effect of an imbalance.
};

// Operations, in lower case and without underscores. Libraries' service threads are in none.
constexpr Words kBarriers = "barrier monitoredbarrier finalize commfinalize destroyprocessgroup";
constexpr Words kRootedCollectives =
    "bcast reduce gather gatherv scatter scatterv broadcastobjectlist gatherobject "
    "scatterobjectlist";
constexpr Words kOtherCollectives =
    "allgather allgatherv allreduce alltoall alltoallv alltoallw exscan reducescatter "
    "reducescatterblock reducescatterv scan neighborallgather neighboralltoall neighboralltoallv "
    "init initthread commcreate commdup commsplit commsplittype cartcreate distgraphcreateadjacent "
    "intercommcreate wincreate winallocate winallocateshared winfence winfree fileopen fileclose "
    "filesetview filereadall filereadatall filewriteall filewriteatall comminitrank "
    "comminitrankconfig comminitrootinfo comminitclusterinfo allgatherobject allgatherintotensor "
    "alltoallsingle reducescattertensor initprocessgroup newgroup";
constexpr Words kSends = "send ssend";
constexpr Words kReceives = "recv mrecv probe mprobe";
constexpr Words kPolls = "iprobe improbe test testall testany testsome";  // Called in a loop.
// ncclCommAbort waits for its streams, as a rule after a timeout.
constexpr Words kOtherMessages =
    "sendrecv sendrecvreplace wait waitall waitany waitsome winlock winunlock winwait winflush "
    "groupend batchsendrecv commabort";

// A launch blocks too, once about a thousand are pending.
constexpr NamedWait kCudaWaits[] = {
    {WaitKind::device,
     "cuCtxSynchronize cuEventSynchronize cuStreamSynchronize cuMemcpy cuLaunchKernel "
     "cudaDeviceSynchronize cudaEventSynchronize cudaStreamSynchronize cudaMemcpy cudaFree "
     "cudaLaunchKernel"}};
constexpr NamedWait kHipWaits[] = {
    {WaitKind::device,
     "hipDeviceSynchronize hipEventSynchronize hipStreamSynchronize hipMemcpy hipLaunchKernel"}};
constexpr NamedWait kAscendWaits[] = {
    {WaitKind::device,
     "aclrtMemcpy aclrtSynchronize rtDeviceSynchronize rtEventSynchronize rtStreamSynchronize "
     "c10_npu::Repository::MakeSureQueueEmpty"}};
constexpr NamedWait kOpenClWaits[] = {
    {WaitKind::device,
     "clFinish clWaitForEvents clEnqueueRead clEnqueueMap POclFinish POclWaitForEvents "
     "POclEnqueueRead POclEnqueueMap"}};
constexpr NamedWait kPyTorchWaits[] = {
    {WaitKind::collective, "c10d::Reducer::finalize_backward", "", "DDP's backward()"},
    {WaitKind::collective,
     "c10d::Reducer::rebuild_buckets c10d::Reducer::sync_bucket_indices c10d::broadcast_coalesced",
     "", "DDP's broadcast"},
    {WaitKind::collective, "c10d::verify_params_across_processes", "", "DDP's constructor"},
    {WaitKind::message,
     "c10d::Work::wait c10d::ProcessGroupNCCL::WorkNCCL::wait "
     "c10d::ProcessGroupGloo::RecvWork::wait "
     "c10d::ProcessGroupGloo::SendWork::wait c10d_npu::ProcessGroupHCCL::WorkHCCL::wait",
     "", "Work.wait"},
    {WaitKind::message, "c10d::TCPStore::wait c10d::TCPStore::doWait c10d::FileStore::wait", "",
     "Store.wait"},
    {WaitKind::worker, "torch::autograd::Engine::execute", "", "backward()",
     "torch::autograd::Engine::evaluate_function"},
    {WaitKind::worker, "_get_data", "torch/utils/data/dataloader.py", "DataLoader", "fetch"},
    {WaitKind::worker_loop, "_worker_loop", "torch/utils/data/_utils/worker.py"}};
constexpr NamedWait kPythonWaits[] = {
    {WaitKind::worker, "join", "/threading.py", "Thread.join"},
    {WaitKind::worker, "join", "multiprocessing/process.py", "Process.join"},
    {WaitKind::worker, "get next join", "multiprocessing/pool.py", "Pool"},
    {WaitKind::worker, "result as_completed wait __exit__", "concurrent/futures/_base.py",
     "Future.result"},
    {WaitKind::worker_loop, "worker", "multiprocessing/pool.py"},
    {WaitKind::worker_loop, "_process_worker", "concurrent/futures/process.py"},
    {WaitKind::worker_loop, "_worker", "concurrent/futures/thread.py"}};
constexpr NamedWait kThreadWaits[] = {
    {WaitKind::worker, "std::thread::join __pthread_clockjoin pthread_join", "", "pthread_join"}};

constexpr Words kOpenMpLibraries = "libgomp libomp libiomp";

constexpr Runtime kRuntimes[] = {
    {.name = "MPI",
     .libraries = "libmpi libmpich libopen-pal libopen-rte libpmix libucp libuct libucs libfabric "
                  "libmca_ mca_",
     .prefixes = "mpi_ pmpi_ ompi_mpi_ ompi_",
     .shown_prefix = "MPI_",
     .unnamed = WaitKind::message},
    {.name = "NCCL",
     .libraries = "libnccl librccl",
     .prefixes = "nccl pnccl",
     .kernels = "nccl rccl msccl nvshmem"},
    {.name = "HCCL", .libraries = "libhccl libhcomm", .prefixes = "hccl", .kernels = "hccl hcom"},
    {.name = "Gloo", .libraries = "libgloo", .prefixes = "gloo::", .namespaces = "gloo::"},
    {.name = "CUDA", .libraries = "libcuda libcublas libcudnn", .waits = kCudaWaits},
    {.name = "HIP", .libraries = "libamdhip libhsa-runtime", .waits = kHipWaits},
    {.name = "AscendCL",
     .libraries = "libascendcl libruntime.so libascend_",
     .waits = kAscendWaits,
     .derived_process = "Overlap Analysis"},
    {.name = "OpenCL",
     .libraries = "libOpenCL libpocl",
     .waits = kOpenClWaits,
     .unnamed = WaitKind::device},
    {.name = "PyTorch",
     .libraries = "libtorch libc10",
     .python_file = "torch/distributed/distributed_c10d.py",
     .waits = kPyTorchWaits,
     .namespaces = "c10d:: c10d_npu::"},
    {.name = "Python", .libraries = "libpython python3 libffi", .waits = kPythonWaits},
    {.name = "OpenMP",
     .libraries = kOpenMpLibraries,
     .spins = "gomp_barrier gomp_team_barrier GOMP_barrier __kmp_wait __kmp_barrier"},
    {.name = "C, C++ and Fortran",
     .libraries = "[ libc.so libc- libpthread libm. libm- libstdc++ libc++ libgcc_s libgfortran "
                  "ld-linux librt libasan libubsan libtsan libsonde_",
     .waits = kThreadWaits}};

// Parts of the names of the C library's functions that sleep in the kernel.
constexpr Words kBlockingCalls =
    "sleep futex lll_lock_wait flock fcntl poll select pause read recv accept wait connect open "
    "sigsuspend";

constexpr Words kIoCalls =
    "read write pread pwrite readv writev preadv pwritev fsync fdatasync sync syncfs open openat "
    "close "
    "unlink rename stat fstat lstat fstatat statx getdents ftruncate sendfile fread fwrite fflush "
    "fopen fclose";
constexpr Words kStartUpFunctions =
    "MPI_Init PMPI_Init MPI_Init_thread PMPI_Init_thread _dl_start _dl_init";

constexpr Words kShells = "sh bash dash zsh ksh csh tcsh";

// Their status is that of the first rank to fail, or its signal.
constexpr Words kMpiLaunchers = "mpirun mpiexec orterun prterun";

// Commands of scripts, wherever they are installed, for which a status other than 0 is an answer.
constexpr Words kTools =
    "[ test true false grep egrep fgrep rg diff cmp which ls stat cat rm mkdir cp mv find sed awk "
    "gawk "
    "expr kill pgrep pkill timeout env xargs git make curl wget perl busybox coreutils sonde";

// Exceptions that only report that another process has failed, or that this one was told to stop.
constexpr Words kRelayingExceptions =
    "ChildFailedError ProcessExitedException ProcessRaisedException SignalException "
    "KeyboardInterrupt "
    "SIGTERMException CalledProcessError BrokenProcessPool TerminatedWorkerError "
    "WorkerCrashedError "
    "ActorDiedError RayActorError";
constexpr std::string_view kRelayingMessage = "DataLoader worker (pid";

// In the text of an exception that a communication library raises when another rank has failed.
constexpr Words kPeerFailures =
    "gloo/transport Gloo DistNetworkError DistStoreError DistBackendError ncclRemoteError";

// MPI's error classes without "MPI_ERR_", by their numbers from 1.
constexpr Words kOpenMpiErrors =
    "BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE "
    "OTHER "
    "INTERN IN_STATUS PENDING";
constexpr Words kMpichErrors =
    "BUFFER COUNT TYPE TAG COMM RANK ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE OTHER INTERN "
    "IN_STATUS PENDING REQUEST";
// Those that no failure of another rank brings about.
constexpr Words kOwnMpiErrors =
    "BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP OP TOPOLOGY DIMS ARG TRUNCATE";

// The variables that limit a job to some of a node's devices.
constexpr const char* kVisibleDevicesVariables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                    "HIP_VISIBLE_DEVICES",
                                                    "ASCEND_RT_VISIBLE_DEVICES"};

// A runtime that writes log files of its own, by default below ~/<name>/log.
struct LogTree {
  std::string_view name;
  const char* variable;       // Names the tree's root.
  const char* work_variable;  // Names the folder that has it as "log".
  Words files;                // How their names start.
};

constexpr LogTree kLogTrees[] = {
    {"ascend", "ASCEND_PROCESS_LOG_PATH", "ASCEND_WORK_PATH", "plog- device-"}};

constexpr bool starts_ignoring_case(std::string_view text, std::string_view lower) {
  const auto fold = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; };
  return std::ranges::equal(text.substr(0, lower.size()), lower, {}, fold);
}

// The first of `prefixes` that `name` starts with, in any case.
constexpr std::string_view prefix_ignoring_case(const Words& prefixes, std::string_view name) {
  return prefixes.find([&](std::string_view word) { return starts_ignoring_case(name, word); });
}

// The runtime that a library belongs to, by its file name; null if there is none.
constexpr const Runtime* runtime_of_library(std::string_view name) {
  for (const Runtime& runtime : kRuntimes) {
    if (!runtime.libraries.prefix_of(name).empty()) return &runtime;
  }
  return nullptr;
}

constexpr bool is_communication_kernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  // Frameworks have collectives of their own. One that is fused with a product also computes.
  constexpr Words kCollectives =
      "all_reduce allreduce AllReduce all_gather allgather AllGather reduce_scatter ReduceScatter "
      "all_to_all alltoall AllToAll all-reduce all-gather reduce-scatter all-to-all "
      "cross_device_reduce deep_ep::";
  const std::string_view function = name.substr(0, name.find('<'));
  if (kCollectives.occur_in(function) &&
      !Words("gemm Gemm matmul Matmul MatMul").occur_in(function))
    return true;
  return std::ranges::any_of(kRuntimes, [&](const Runtime& runtime) {
    return !prefix_ignoring_case(runtime.kernels, name).empty();
  });
}

constexpr bool is_derived_process(std::string_view name) {
  return !name.empty() && std::ranges::count(kRuntimes, name, &Runtime::derived_process) > 0;
}

// Whether time in this function is the effect of an imbalance, and not its cause.
constexpr bool is_waiting_function(std::string_view name) {
  return std::ranges::any_of(kRuntimes, [&](const Runtime& runtime) {
    return !prefix_ignoring_case(runtime.prefixes, name).empty() ||
           !runtime.spins.prefix_of(name).empty();
  });
}

// Whose code a source file or a binary is, from the least to the most likely to be the user's.
enum class Owner : uint8_t { runtime, package, user };

constexpr Owner owner_of_source(std::string_view path) {
  const auto has = [&](const Words& parts) { return parts.occur_in(path); };
  if (has("/torch/ /torch_npu/ /mpi4py/") && path.ends_with(".py")) return Owner::runtime;
  if (has("/site-packages/ /dist-packages/ /.cargo/registry/")) return Owner::package;
  const bool is_system =
      has("/usr/include/ /include/c++/ /lib/python3 /lib64/python3 /lib/gcc/ "
          "/lib/clang/ /include/crt/ -linux/include/ /cuda/include/ /include/hip/") ||
      !Words("/usr/lib/ /rustc/ <").prefix_of(path).empty();
  return is_system ? Owner::runtime : Owner::user;
}

constexpr Owner owner_of_binary(std::string_view path) {
  const std::string_view name(path.begin() + (path.rfind('/') + 1), path.end());
  if (runtime_of_library(name) != nullptr || Words("/lib-dynload/ /mpi4py/").occur_in(path))
    return Owner::runtime;
  const bool is_installed =
      Words("/site-packages/ /dist-packages/").occur_in(path) ||
      !Words("/usr/lib /lib/ /lib64/ /usr/bin/ /usr/sbin/ /bin/").prefix_of(path).empty();
  return is_installed ? Owner::package : Owner::user;
}

// Not a shell or a common tool, wherever that is installed.
constexpr bool is_users_binary(std::string_view path) {
  const std::string_view name(path.begin() + (path.rfind('/') + 1), path.end());
  return owner_of_binary(path) == Owner::user && !kShells.has(name) && !kTools.has(name);
}

}  // namespace sonde::job
