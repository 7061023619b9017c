#include "agent/comm/mpi/timeline.h"

#include <dlfcn.h>

#include <cstdlib>

#include "agent/files.h"
#include "record/trace.h"

namespace sonde::agent::comm {

void Timeline::open() {
  const char* settings = std::getenv(record::kTraceVariable);
  const char* path = std::getenv("SONDE_TRACE_LIBRARY");
  if (settings == nullptr || *settings == '\0' || path == nullptr) return;
  void* tracer = dlopen(path, RTLD_NOW);
  if (tracer == nullptr) return;
  end_ = reinterpret_cast<decltype(end_)>(dlsym(tracer, "sonde_call_end"));
  mark_ = reinterpret_cast<decltype(mark_)>(dlsym(tracer, "sonde_mark"));
  begin_ = reinterpret_cast<decltype(begin_)>(dlsym(tracer, "sonde_call_begin"));
}

void Timeline::mark_message(int32_t destination) const {
  FixedText<40> name;
  name << "message to rank " << destination;
  mark_(name.c_str());
}

}  // namespace sonde::agent::comm
