// --counters: CUPTI's range profiler replays each kernel until it has every metric.
#include "agent/tracing/cupti_library.h"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <pthread.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <span>

// CUPTI's functions take one structure, which starts with its own size.
#define PARAMETERS(name, ...) \
  name##_Params { .structSize = name##_Params_STRUCT_SIZE, __VA_ARGS__ }

namespace sonde::tracing {
namespace {

// trace/analyze/counter_names.cc says what they mean. Those that a chip lacks are left out.
constexpr std::array kMetrics = {"gpu__time_duration.sum",
                                 "sm__cycles_active.sum",
                                 "sm__inst_executed.sum",
                                 "sm__pipe_tensor_cycles_active.sum",
                                 "sm__inst_executed_pipe_tensor.sum",
                                 "sm__pipe_fma_cycles_active.sum",
                                 "sm__pipe_alu_cycles_active.sum",
                                 "sm__inst_executed_pipe_fma.sum",
                                 "sm__pipe_tma_cycles_active.sum",
                                 "sm__inst_executed_pipe_lsu.sum",
                                 "sm__inst_executed_pipe_tma.sum",
                                 "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
                                 "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active",
                                 "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active",
                                 "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active",
                                 "dram__throughput.avg.pct_of_peak_sustained_elapsed",
                                 "dram__bytes_read.sum",
                                 "dram__bytes_write.sum",
                                 "dram__bytes_op_read.sum",
                                 "dram__bytes_op_write.sum",
                                 "lts__t_bytes.sum",
                                 "l1tex__t_sectors_lookup_miss.sum",
                                 "lts__t_sectors_lookup_miss.sum",
                                 "sm__icc_requests_lookup_miss.sum",
                                 "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"};

// Made at a device's first launch, and kept.
struct Plan {
  CUpti_Profiler_Host_Object* host;
  std::array<const char*, kMetrics.size()> metrics;
  size_t count;
  std::span<uint8_t> configuration;
  std::span<uint8_t> results;
};
std::array<Plan, record::kMostDevices> plans;

// Held from a launch's start to its end, since a device has one set of counters.
pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
thread_local CUpti_RangeProfiler_Object* profiler = nullptr;
bool has_failed = false;

// The first failure ends all counting. The job goes on.
bool works(CUptiResult result) {
  if (result == CUPTI_SUCCESS || has_failed) return !has_failed;
  has_failed = true;
  const char* reason = "CUPTI is too old";
  if (result != CUPTI_ERROR_NOT_SUPPORTED) CUPTI(cuptiGetResultString, result, &reason);
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    reason = "the driver keeps them for administrators (NVreg_RestrictProfilingToAdminUsers)";
  std::array<char, 256> text = {};
  snprintf(text.data(), text.size(), "CUDA's counters cannot be read: %s", reason);
  if (header() != nullptr) header()->problem = text_id(text.data());
  return false;
}

std::span<uint8_t> allocate(size_t size) {
  auto* bytes = static_cast<uint8_t*>(calloc(size, 1));
  return {bytes, bytes != nullptr ? size : 0};
}

bool make_host(CUcontext context, Plan& plan) {
  auto start = PARAMETERS(CUpti_Profiler_Initialize);
  auto chip = PARAMETERS(CUpti_Device_GetChipName, .deviceIndex = device_of(context));
  auto known = PARAMETERS(CUpti_Profiler_GetCounterAvailability, .ctx = context);
  if (!works(CUPTI(cuptiProfilerInitialize, &start)) ||
      !works(CUPTI(cuptiDeviceGetChipName, &chip)) ||
      !works(CUPTI(cuptiProfilerGetCounterAvailability, &known)))
    return false;
  if (known.counterAvailabilityImageSize > 0)
    known.pCounterAvailabilityImage = allocate(known.counterAvailabilityImageSize).data();
  auto host = PARAMETERS(
      CUpti_Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
      .pChipName = chip.pChipName, .pCounterAvailabilityImage = known.pCounterAvailabilityImage);
  if (works(CUPTI(cuptiProfilerGetCounterAvailability, &known)) &&
      works(CUPTI(cuptiProfilerHostInitialize, &host)))
    plan.host = host.pHostObject;
  return plan.host != nullptr;
}

bool choose_metrics(Plan& plan) {
  for (const char* metric : kMetrics) {
    auto one = PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics, .pHostObject = plan.host,
                          .ppMetricNames = &metric, .numMetrics = 1);
    // After one metric that the chip lacks, CUPTI would refuse all further ones.
    auto known = PARAMETERS(CUpti_Profiler_Host_GetMetricProperties, .pHostObject = plan.host,
                            .pMetricName = metric);
    if (CUPTI(cuptiProfilerHostGetMetricProperties, &known) == CUPTI_SUCCESS &&
        CUPTI(cuptiProfilerHostConfigAddMetrics, &one) == CUPTI_SUCCESS)
      plan.metrics[plan.count++] = metric;
  }
  auto size = PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize, .pHostObject = plan.host);
  if (!works(CUPTI(cuptiProfilerHostGetConfigImageSize, &size))) return false;
  plan.configuration = allocate(size.configImageSize);
  auto image = PARAMETERS(CUpti_Profiler_Host_GetConfigImage, .pHostObject = plan.host,
                          .configImageSize = plan.configuration.size(),
                          .pConfigImage = plan.configuration.data());
  return works(CUPTI(cuptiProfilerHostGetConfigImage, &image));
}

bool start_profiler(Plan& plan) {
  auto size = PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = profiler,
                         .pMetricNames = plan.metrics.data(), .numMetrics = plan.count,
                         .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
  if (!works(CUPTI(cuptiRangeProfilerGetCounterDataSize, &size))) return false;
  if (plan.results.empty()) plan.results = allocate(size.counterDataSize);
  auto blank =
      PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = profiler,
                 .counterDataSize = plan.results.size(), .pCounterData = plan.results.data());
  auto settings = PARAMETERS(
      CUpti_RangeProfiler_SetConfig, .pRangeProfilerObject = profiler,
      .configSize = plan.configuration.size(), .pConfig = plan.configuration.data(),
      .counterDataImageSize = plan.results.size(), .pCounterDataImage = plan.results.data(),
      .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1,
      .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
  auto start = PARAMETERS(CUpti_RangeProfiler_Start, .pRangeProfilerObject = profiler);
  return works(CUPTI(cuptiRangeProfilerCounterDataImageInitialize, &blank)) &&
         works(CUPTI(cuptiRangeProfilerSetConfig, &settings)) &&
         works(CUPTI(cuptiRangeProfilerStart, &start));
}

// The text of a JSON object; 0 if the launch gave no range, as when it failed.
uint32_t read_results(Plan& plan) {
  std::array<double, kMetrics.size()> values = {};
  auto stop = PARAMETERS(CUpti_RangeProfiler_Stop, .pRangeProfilerObject = profiler);
  auto decode = PARAMETERS(CUpti_RangeProfiler_DecodeData, .pRangeProfilerObject = profiler);
  auto ranges =
      PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo, .pCounterDataImage = plan.results.data(),
                 .counterDataImageSize = plan.results.size());
  auto evaluate =
      PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues, .pHostObject = plan.host,
                 .pCounterDataImage = plan.results.data(),
                 .counterDataImageSize = plan.results.size(), .ppMetricNames = plan.metrics.data(),
                 .numMetrics = plan.count, .pMetricValues = values.data());
  if (!works(CUPTI(cuptiRangeProfilerStop, &stop)) ||
      !works(CUPTI(cuptiRangeProfilerDecodeData, &decode)) ||
      !works(CUPTI(cuptiRangeProfilerGetCounterDataInfo, &ranges)) || ranges.numTotalRanges == 0 ||
      !works(CUPTI(cuptiProfilerHostEvaluateToGpuValues, &evaluate)))
    return 0;
  std::array<char, 128 * kMetrics.size()> text = {'{'};
  size_t size = 1;
  for (size_t i = 0; i < plan.count; ++i) {
    // In hundredths, since the job's locale may have a decimal comma.
    if (std::isfinite(values[i]))
      size += snprintf(&text[size], 128, R"(%s"%s":%llde-2)", size > 1 ? "," : "", plan.metrics[i],
                       static_cast<long long>(values[i] * 100));
  }
  text[size] = '}';
  return text_id(text.data());
}

// It is not kept between launches, since the job may destroy the context.
void let_go() {
  auto disable = PARAMETERS(CUpti_RangeProfiler_Disable, .pRangeProfilerObject = profiler);
  if (profiler != nullptr) CUPTI(cuptiRangeProfilerDisable, &disable);
  profiler = nullptr;
  pthread_mutex_unlock(&counting);
}

}  // namespace

void start_counting(const CUpti_CallbackData& launch) {
  pthread_mutex_lock(&counting);
  Plan& plan = plans[device_of(launch.context)];
  auto enable = PARAMETERS(CUpti_RangeProfiler_Enable, .ctx = launch.context);
  if (!has_failed &&
      (plan.host != nullptr || (make_host(launch.context, plan) && choose_metrics(plan))) &&
      works(CUPTI(cuptiRangeProfilerEnable, &enable)))
    profiler = enable.pRangeProfilerObject;
  if (profiler == nullptr || !start_profiler(plan)) let_go();
}

void stop_counting(const CUpti_CallbackData& launch, const Event& call) {
  if (profiler == nullptr) return;
  const uint32_t device = device_of(launch.context);
  if (const uint32_t counters = read_results(plans[device]); counters != 0)
    add({.call = call.id,
         .start_ns = call.start_ns,
         .end_ns = now(),
         .name = launch.symbolName != nullptr ? text_id(launch.symbolName) : 0,
         .details = counters,
         .device = device,
         .state = State::done,
         .kind = Kind::core});
  let_go();
}

}  // namespace sonde::tracing
#else
namespace sonde::tracing {

void start_counting(const CUpti_CallbackData& /*launch*/) {
  header()->problem = text_id("CUDA's counters need a sonde that is built with CUDA 12.6 or later");
}
void stop_counting(const CUpti_CallbackData& /*launch*/, const Event& /*call*/) {}

}  // namespace sonde::tracing
#endif
