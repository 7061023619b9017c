// Stands in for the range profiler's device side. Its host side is the real libcupti's, which is
// named by REAL_CUPTI, and which works without a GPU for the chip in FAKE_CHIP.
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

namespace {

enum Stage { kOff, kEnabled, kConfigured, kStarted, kStopped, kDecoded };
Stage stage = kOff;

CUptiResult advance(Stage from, Stage to) {
  if (stage != from) return CUPTI_ERROR_INVALID_OPERATION;
  stage = to;
  return CUPTI_SUCCESS;
}

template <typename Parameters>
CUptiResult real(const char* name, Parameters* parameters) {
  void* function = dlsym(dlopen(getenv("REAL_CUPTI"), RTLD_NOW | RTLD_DEEPBIND), name);
  return reinterpret_cast<CUptiResult (*)(Parameters*)>(function)(parameters);
}

}  // namespace

#define FORWARD(name)                                                                 \
  CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params* pParams) { \
    return real(__func__, pParams);                                                   \
  }
FORWARD(Initialize)
FORWARD(GetMetricProperties)
FORWARD(ConfigAddMetrics)
FORWARD(GetConfigImageSize)
FORWARD(GetConfigImage)

#define STEP(name, from, to)                                                   \
  CUptiResult cuptiRangeProfiler##name(CUpti_RangeProfiler_##name##_Params*) { \
    return advance(from, to);                                                  \
  }
STEP(GetCounterDataSize, kEnabled, kEnabled)
STEP(Start, kConfigured, kStarted)
STEP(Stop, kStarted, kStopped)
STEP(DecodeData, kStopped, kDecoded)
STEP(Disable, stage, kOff)

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) { return CUPTI_SUCCESS; }

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params*) {
  return getenv("FAKE_CHIP") != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* pParams) {
  pParams->pChipName = getenv("FAKE_CHIP");
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* pParams) {
  pParams->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object*>(&stage);
  return advance(kOff, kEnabled);
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params*) {
  return advance(kEnabled, kEnabled);
}

// The real library must find passes in the configuration.
CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* pParams) {
  CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
      CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE, nullptr, pParams->configSize,
      const_cast<uint8_t*>(pParams->pConfig)};
  real("cuptiProfilerHostGetNumOfPasses", &passes);
  return passes.numOfPasses > 0 ? advance(kEnabled, kConfigured) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(
    CUpti_RangeProfiler_GetCounterDataInfo_Params* pParams) {
  pParams->numTotalRanges = 1;
  return advance(kDecoded, kDecoded);
}

// Each metric's value is the length of its name.
CUptiResult cuptiProfilerHostEvaluateToGpuValues(
    CUpti_Profiler_Host_EvaluateToGpuValues_Params* pParams) {
  for (size_t i = 0; i < pParams->numMetrics; ++i)
    pParams->pMetricValues[i] = static_cast<double>(strlen(pParams->ppMetricNames[i]));
  return CUPTI_SUCCESS;
}
