#include "trace/vocabulary.h"

#include "base/csv.h"
#include "base/text.h"
#include "job/runtimes.h"

namespace sonde::trace {

using job::Words;

Kind kind_of(std::string_view category, std::string_view name) {
  constexpr std::pair<Words, Kind> kCategories[] = {
      {"kernel kernel_dispatch rocm_kernel_dispatch", Kind::kernel},
      {"gpu_memcpy gpu_memset memcpy memset memory_copy rocm_memory_copy", Kind::copy},
      {"cuda_runtime cuda_driver runtime xpu_runtime mtia_runtime hip_api hsa_api rccl_api "
       "rocm_hip_api",
       Kind::api},
      {"user_annotation marker_api", Kind::range}};
  const std::string lower = lower_case(category);
  for (const auto& [known, kind] : kCategories) {
    if (known.has(lower)) return kind;
  }
  if (lower == "mtia_ccp_events")
    return name == "dma_request"        ? Kind::copy
           : name.starts_with("event_") ? Kind::other
                                        : Kind::kernel;
  const bool is_stc_call =
      name.starts_with("stc") && name.size() > 3 && name[3] >= 'A' && name[3] <= 'Z';
  return is_stc_call ? Kind::api : Kind::other;
}

// Older releases call nearly every task "Other".
Kind kind_of_task(std::string_view type, std::string_view name) {
  if (type == "Other") return is_bookkeeping({std::string(name)}) ? Kind::other : Kind::kernel;
  if (Words("MEMCPY SDMA").occur_in(type) || name.starts_with("MEMCPY")) return Kind::copy;
  return Words("AI_ _AI KERNEL DSA DVPP HCCL COMMUNICATION").occur_in(type) ? Kind::kernel
                                                                            : Kind::other;
}

bool is_device_name(std::string_view process) {
  const std::string_view maker = Words("GPU NPU XPU TPU HPU MLU MTIA MUSA").prefix_of(process);
  return process == "Ascend Hardware" || process.starts_with("/device:") ||
         (!maker.empty() && parse_integer(trim(process.substr(maker.size()))));
}

bool is_bookkeeping(const Label& label) {
  return Words("gpu_user_annotation cuda_sync overhead derived step").has(label.category) ||
         !Words("event notify writevalue profiling placeholder stream model label memwait memwrite")
              .prefix_of(letters_of(label.name))
              .empty();
}

Chore chore_of(const Label& label) {
  const std::string_view name = label.name;
  if (Words("enumerate(DataLoader) IteratorGetNext").occur_in(name) ||
      (name.find("dataloader.py") != name.npos && name.ends_with("__next__")))
    return Chore::data_loader;
  if (label.category == "GC" || name == "GC" || name == "Python GC" ||
      name == "<built-in function collect>")
    return Chore::garbage_collection;
  if (Words("compile_inner compile_fx aclopCompile backend_compile XlaCompile Client_Compile "
            "nvrtcCompile ModuleLoad cuLibraryLoad clBuildProgram")
          .occur_in(name))
    return Chore::compiling;
  if (name.starts_with("gloo:")) return Chore::host_communication;
  if (label.kind != Kind::api) return Chore::none;
  if (Words("Malloc HostAlloc cudaFree hipFree aclrtFree cuMemAlloc cuMemFree").occur_in(name))
    return Chore::allocation;
  const bool waits = Words("Synchronize synchronize clFinish clWaitForEvents").occur_in(name) ||
                     Words("cudaMemcpy hipMemcpy hipMemcpyWithStream").has(name);
  return waits ? Chore::synchronization : Chore::none;
}

std::optional<int64_t> step_number(const Label& label) {
  std::string_view name = label.name;
  return take_prefix(name, "ProfilerStep#") || take_prefix(name, "Iteration ") ||
                 label.category == "step"
             ? parse_integer(name)
             : std::nullopt;
}

std::string collective_type(std::string_view name) {
  constexpr std::pair<Words, const char*> kTypes[] = {{"allreduce crossdevicereduce", "all_reduce"},
                                                      {"allgather", "all_gather"},
                                                      {"reducescatter", "reduce_scatter"},
                                                      {"alltoall deepep", "all_to_all"},
                                                      {"broadcast", "broadcast"},
                                                      {"send recv receive", "send_recv"}};
  name = name.substr(0, name.find_first_of("(<", 1));
  const std::string letters = letters_of(name);
  for (const auto& [spellings, type] : kTypes) {
    if (spellings.occur_in(letters)) return type;
  }
  return std::string(name);
}

int64_t size_of_type(std::string_view dtype) {
  constexpr std::pair<Words, int64_t> kSizes[] = {
      {"byte char bool int8 uint8", 1},
      {"half bfloat16 short fp16 bfp16 int16 c10half c10bfloat16", 2},
      {"float int fp32 int32 uint32", 4},
      {"double long longint fp64 int64 uint64", 8}};
  const std::string letters = letters_of(dtype);
  for (const auto& [names, size] : kSizes) {
    if (names.has(letters)) return size;
  }
  return letters.starts_with("float8") ? 1 : 0;
}

}  // namespace sonde::trace
