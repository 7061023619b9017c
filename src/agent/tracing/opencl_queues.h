// OpenCL's command queues, and the work that is given to them.
#pragma once

#include "agent/opencl_layer.h"
#include "agent/tracing/ring.h"

namespace sonde::tracing {

// The next layer, or the loader.
extern cl_icd_dispatch next;

void add_queue(cl_command_queue queue, cl_device_id device);

// Records `work` as launched by `call`.
Event* launch(const Event& call, cl_command_queue queue, Event work);

// Has the device's times filled in when `event` completes. The enqueue returned at `returned_ns`.
void await(Event* work, cl_event event, int64_t returned_ns);

}  // namespace sonde::tracing
