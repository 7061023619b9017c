#include "agent/comm/mpi/sites.h"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "agent/comm/modules.h"
#include "agent/comm/word_map.h"

namespace sonde::agent::comm {
namespace {

// Of a return address. A binding's frame has one size at each call, so it is unwound only once.
struct Place {
  uint32_t module = 0;
  uint32_t frame_size = 0;  // 0 unless it is in a binding.
  uint32_t return_slot = 0;
  Word bias = 0;
};

WordMap<Place> places;
WordMap<uint32_t> modules;  // By their start.
WordMap<format::Site*> sites;

// AArch64 may sign the return addresses that it saves.
Word plain_address(Word saved) { return saved << 16 >> 16; }

bool is_binding(const Module& module) {
  const char* name = std::strrchr(module.name, '/');
  return name != nullptr &&
         std::ranges::any_of(
             std::array{"_mpifh", "_usempi", "mpichfort", "mpifort", "mpi_cxx", "boost_mpi"},
             [&](const char* part) { return std::strstr(name, part) != nullptr; });
}

void measure_frame(Caller caller, Place& place) {
  struct Walk {
    Caller inner;
    bool is_past = false;
    Caller outer;
  } walk{caller};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& own = *static_cast<Walk*>(data);
        if (own.is_past) own.outer = {_Unwind_GetIP(frame), _Unwind_GetCFA(frame)};
        own.is_past |=
            _Unwind_GetIP(frame) == own.inner.address && _Unwind_GetCFA(frame) == own.inner.stack;
        return own.outer.address != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &walk);
  constexpr Word kLargestFrame = 4096;
  if (walk.outer.stack - caller.stack > kLargestFrame) return;
  for (Word slot = walk.outer.stack - sizeof(Word); slot >= caller.stack; slot -= sizeof(Word)) {
    if (plain_address(*reinterpret_cast<const Word*>(slot)) != walk.outer.address) continue;
    place.frame_size = walk.outer.stack - caller.stack;
    place.return_slot = slot - caller.stack;
    return;
  }
}

uint32_t record_module(const Module& module) {
  if (const uint32_t* known = modules.find(module.start)) return *known;
  char* path = realpath(module.name[0] != '\0' ? module.name : "/proc/self/exe", nullptr);
  const char* name = path != nullptr ? path : module.name;
  auto* block = arena.add<format::Module>(std::strlen(name) + 1);
  if (block != nullptr) {
    std::memcpy(static_cast<void*>(block + 1), name, std::strlen(name) + 1);
    block->build_id_size = std::min(module.build_id.size(), block->build_id.size());
    std::ranges::copy(module.build_id.first(block->build_id_size), block->build_id.begin());
  }
  std::free(path);
  modules.set(module.start, arena.offset_of(block));
  return arena.offset_of(block);
}

[[gnu::noinline, gnu::cold]] Place add_place(Caller caller) {
  Place place;
  if (const Module module = module_at(caller.address)) {
    if (is_binding(module)) measure_frame(caller, place);
    if (place.frame_size == 0) place = {.module = record_module(module), .bias = module.bias};
  }
  if ((arena.header().flags & format::Header::is_full) == 0) places.set(caller.address, place);
  return place;
}

Place place_of(Caller caller) {
  const Place* known = places.find(caller.address);
  return known != nullptr ? *known : add_place(caller);
}

}  // namespace

format::Site* site_of(Caller caller, uint16_t call, uint64_t bytes) {
  constexpr int kMostBindings = 4;
  Place place = place_of(caller);
  for (int depth = 0; place.frame_size != 0 && depth < kMostBindings; ++depth) {
    caller = {plain_address(*reinterpret_cast<const Word*>(caller.stack + place.return_slot)),
              caller.stack + place.frame_size};
    place = place_of(caller);
  }
  if (place.module == 0) caller.address = 0;
  const auto size_class = static_cast<uint16_t>((std::bit_width(bytes) + 1) / 2);
  const uint64_t key = caller.address << 16 | uint64_t{call} << 7 | size_class << 1 | 1;
  if (format::Site** known = sites.find(key)) return *known;
  auto* site = arena.add<format::Site>();
  if (site == nullptr) return nullptr;
  site->address = caller.address - place.bias;
  site->module = place.module;
  site->call = call;
  site->size_class = size_class;
  sites.set(key, site);
  return site;
}

}  // namespace sonde::agent::comm
