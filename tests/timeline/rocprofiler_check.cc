// Compiles only if sonde's declarations agree with AMD's headers.
#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/version.h>

#include "agent/tracing/rocprofiler_api.h"

using namespace sonde::tracing::rocprofiler;

#define SAME_PLACE(Theirs, theirs, Ours, ours) \
  static_assert(offsetof(Theirs, theirs) == offsetof(Ours, ours))

using TheirRecord = rocprofiler_callback_tracing_record_t;
using OurRecord = Record<ROCPROFILER_VERSION_MAJOR == 0 ? 2 : 3>;
static_assert(sizeof(TheirRecord) == sizeof(OurRecord));
SAME_PLACE(TheirRecord, kind, OurRecord, notice.domain);
SAME_PLACE(TheirRecord, operation, OurRecord, notice.operation);
SAME_PLACE(TheirRecord, phase, OurRecord, notice.phase);
SAME_PLACE(TheirRecord, payload, OurRecord, notice.payload);

using TheirSymbol = rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;
SAME_PLACE(TheirSymbol, kernel_id, Symbol, kernel);
SAME_PLACE(TheirSymbol, kernel_name, Symbol, name);

using TheirDispatch = rocprofiler_callback_tracing_kernel_dispatch_data_t;
SAME_PLACE(TheirDispatch, start_timestamp, Dispatch, start_ns);
SAME_PLACE(TheirDispatch, end_timestamp, Dispatch, end_ns);
SAME_PLACE(TheirDispatch, dispatch_info.agent_id, Dispatch, agent);
SAME_PLACE(TheirDispatch, dispatch_info.queue_id, Dispatch, queue);
SAME_PLACE(TheirDispatch, dispatch_info.kernel_id, Dispatch, kernel);
SAME_PLACE(TheirDispatch, dispatch_info.dispatch_id, Dispatch, id);
SAME_PLACE(TheirDispatch, dispatch_info.group_segment_size, Dispatch, shared_bytes);
SAME_PLACE(TheirDispatch, dispatch_info.workgroup_size, Dispatch, block);
SAME_PLACE(TheirDispatch, dispatch_info.grid_size, Dispatch, grid);

using TheirCopy = rocprofiler_callback_tracing_memory_copy_data_t;
SAME_PLACE(TheirCopy, start_timestamp, Copy, start_ns);
SAME_PLACE(TheirCopy, end_timestamp, Copy, end_ns);
SAME_PLACE(TheirCopy, dst_agent_id, Copy, to_agent);
SAME_PLACE(TheirCopy, src_agent_id, Copy, from_agent);
SAME_PLACE(TheirCopy, bytes, Copy, bytes);

SAME_PLACE(rocprofiler_agent_v0_t, id, Agent, id);
SAME_PLACE(rocprofiler_agent_v0_t, type, Agent, type);
SAME_PLACE(rocprofiler_agent_v0_t, product_name, Agent, product);
static_assert(sizeof(rocprofiler_tool_configure_result_t) == sizeof(Tool));

#define SAME(ours, theirs) static_assert(int{ours} == int{ROCPROFILER_##theirs})
SAME(kHipRuntime, CALLBACK_TRACING_HIP_RUNTIME_API);
SAME(kCodeObject, CALLBACK_TRACING_CODE_OBJECT);
SAME(kDispatch, CALLBACK_TRACING_KERNEL_DISPATCH);
SAME(kCopy, CALLBACK_TRACING_MEMORY_COPY);
SAME(kEnter, CALLBACK_PHASE_ENTER);
SAME(kExit, CALLBACK_PHASE_EXIT);
SAME(kSymbolRegistered, CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER);
SAME(kEnqueue, KERNEL_DISPATCH_ENQUEUE);
SAME(kComplete, KERNEL_DISPATCH_COMPLETE);
SAME(kHostToHost, MEMORY_COPY_HOST_TO_HOST);
SAME(kHostToDevice, MEMORY_COPY_HOST_TO_DEVICE);
SAME(kDeviceToHost, MEMORY_COPY_DEVICE_TO_HOST);
SAME(kDeviceToDevice, MEMORY_COPY_DEVICE_TO_DEVICE);
SAME(kFirstAgentVersion, AGENT_INFO_VERSION_0);
SAME(kGpu, AGENT_TYPE_GPU);
