// Each reader adds one file to a timeline. All throw Error.
#pragma once

#include "base/input.h"
#include "trace/store/builder.h"

namespace sonde::trace {

struct Source {
  uint64_t number = 0;  // Keeps its links and groups apart from those of other files.
  std::optional<int64_t> rank;

  uint64_t scoped(uint64_t link) const { return link == 0 ? 0 : link + (number << 40); }
};

// False if the JSON is not a trace.
bool read_chrome_trace(Input& input, const Source& source, Builder& builder,
                       size_t batch = size_t{4} << 20);

// msprof's op_summary and torch_npu's kernel_details. If another file has the same kernels, pass
// Kind::core, so that the rows only contribute their counters.
void read_task_table(Input& input, const Source& source, Builder& builder,
                     Kind kind = Kind::kernel);

// Ascend's communication.json and communication_matrix.json.
void read_communication(Input& input, const Source& source, Builder& builder);

void read_rocprof_table(Input& input, const Source& source, Builder& builder);
void read_rocprof_json(Input& input, const Source& source, Builder& builder);
void read_xplane(const File& file, const Source& source, Builder& builder);
void read_perfetto(const File& file, const Source& source, Builder& builder);

// Both are false if the file is of some other program.
bool read_database(const File& file, const Source& source, Builder& builder);
bool read_memory_snapshot(const File& file, const Source& source, Builder& builder);

// A node's device samples (record/devices.h), as counters.
void read_device_samples(Input& input, const Source& source, Builder& builder);

}  // namespace sonde::trace
