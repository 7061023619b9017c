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
  describe_ = reinterpret_cast<decltype(describe_)>(dlsym(tracer, "sonde_call_describe"));
  begin_ = reinterpret_cast<decltype(begin_)>(dlsym(tracer, "sonde_call_begin"));
}

void Timeline::mark_message(int32_t destination) const {
  FixedText<40> name;
  name << "message to rank " << destination;
  mark_(name.c_str());
}

// A job that makes communicators without end must not fill the trace's room for names.
void Timeline::name_group(void* call, uint64_t key) {
  uint64_t holder = 0;
  if (!named_[key % named_.size()].compare_exchange_strong(holder, key) && holder != key) return;
  FixedText<64> details;
  details << R"({"communicator":")" << key << R"("})";
  if (describe_ != nullptr) describe_(call, details.c_str());
}

}  // namespace sonde::agent::comm
