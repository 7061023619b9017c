// Stands in for a rank with NCCL: it loads the profiler plugin as NCCL does, reports the calls that
// its arguments name, and then waits as for its device. "AllReduce:8" has a count, "Send:1" a peer,
// and "Replay" is an AllReduce of a graph.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "nccl_interface.h"

namespace {

constexpr uint64_t kHash = 0xabcdef;
Plugin* plugin;
void* context;
int mask;
int rank;

auto name_of(const std::string& name) {
#if VERSION == 1
  return std::map<std::string, uint8_t>{
      {"Broadcast", 0}, {"AllReduce", 4}, {"Send", 6}, {"Recv", 7}}
      .at(name);
#else
  return name.c_str();
#endif
}

void report(const std::string& name, int number, bool is_replay) {
  static std::map<std::string, uint64_t> sequences;
  void* group = nullptr;
  void* task = nullptr;
  Description event = {};
  event.type = ncclProfileGroup;
  plugin->startEvent(context, &group, &event);
  event.parentObj = VERSION < 5 ? group : nullptr;
  event.rank = rank;
  event.type = name == "Send" || name == "Recv" ? ncclProfileP2p : ncclProfileColl;
#if VERSION < 4
  event.coll.commHash = kHash;
#endif
  if (event.type == ncclProfileP2p) {
    event.p2p.func = name_of(name);
    event.p2p.peer = number;
  } else {
    event.coll.func = name_of(name);
    event.coll.count = number;
    event.coll.seqNumber = is_replay ? sequences[name] : sequences[name]++;
#if VERSION > 1
    event.coll.datatype = "ncclFloat32";
#endif
  }
  if ((mask & event.type) != 0 && (group != nullptr || VERSION >= 5))
    plugin->startEvent(context, &task, &event);
  if (task != nullptr) plugin->stopEvent(task);
  if (group != nullptr) plugin->stopEvent(group);
}

// Under PXN, the context is an address in another process.
void report_proxy() {
  Description event = {};
  event.type = ncclProfileProxyCtrl;
  void* handle = nullptr;
  if ((mask & event.type) != 0) plugin->startEvent(reinterpret_cast<void*>(8), &handle, &event);
}

}  // namespace

extern "C" [[gnu::noinline]] void cudaStreamSynchronize() {
  while (true) pause();
}

int main(int argc, char** argv) {
  rank = std::atoi(std::getenv("RANK"));
  void* library = dlopen(std::getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW);
  plugin =
      static_cast<Plugin*>(dlsym(library, ("ncclProfiler_v" + std::to_string(VERSION)).c_str()));
  if (plugin == nullptr) return 3;
  [[maybe_unused]] const int size = std::atoi(std::getenv("WORLD_SIZE"));
#if VERSION < 4
  plugin->init(&context, &mask);
#elif VERSION == 4
  plugin->init(&context, &mask, "", kHash, 1, size, rank, nullptr);
#else
  plugin->init(&context, kHash, &mask, "", 1, size, rank, nullptr);
#endif
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::string name = word.substr(0, word.find(':'));
    if (name == "end") return plugin->finalize(context);
    report(name == "Replay" ? "AllReduce" : name, std::atoi(word.c_str() + word.find(':') + 1),
           name == "Replay");
    report_proxy();
  }
  cudaStreamSynchronize();
}
