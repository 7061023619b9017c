// HCCL has no plugin interface, so its entry points are wrapped.
#include <cstdio>
#include <span>

#include "agent/comm/lock.h"
#include "agent/comm/next_call.h"
#include "agent/comm/queues.h"
#include "agent/comm/word_map.h"
#include "agent/wrapping.h"

namespace sonde::agent::comm::hccl {
namespace {

using Arguments = std::array<Word, 10>;

// A letter for each argument: m the communicator, c and t the count and datatype that all ranks
// must agree on, d a destination, s a source, B and N a batch and its size, x what is destroyed.
struct Operation {
  std::string_view name;
  std::string_view layout;
};

struct BatchItem {
  int32_t kind;  // 0 for a send, 1 for a receive.
  void* buffer;
  uint64_t count;
  int32_t datatype;
  int32_t peer;
};

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
WordMap<format::Queue*> communicators;

template <typename Result>
bool ask(void* scope, const char* name, Word communicator, Result* result) {
  const auto query = reinterpret_cast<int (*)(Word, Result*)>(find_symbol(scope, name));
  return query != nullptr && query(communicator, result) == 0;
}

// A communicator's name is the same on all of its ranks.
format::Queue* describe(Word communicator, void* scope) {
  std::array<char, 1024> name = {};
  int32_t rank = 0;
  int32_t size = 0;
  if (!ask(scope, "HcclGetCommName", communicator, name.data()) ||
      !ask(scope, "HcclGetRankId", communicator, &rank) ||
      !ask(scope, "HcclGetRankSize", communicator, &size))
    return nullptr;
  uint64_t key = size;
  for (const char letter : std::string_view(name.data())) key = mixed(key, letter);
  return open_queue("hccl", key, rank, size);
}

format::Queue* queue_of(Word communicator, void* scope) {
  const Lock lock(mutex);
  if (format::Queue** known = communicators.find(communicator)) return *known;
  format::Queue* queue = describe(communicator, scope);
  communicators.set(communicator, queue);
  return queue;
}

void forget(Word communicator) {
  const Lock lock(mutex);
  if (format::Queue** known = communicators.find(communicator)) close_queue(*known);
  communicators.erase(communicator);
}

void note(const Operation& operation, const Arguments& arguments, void* scope) {
  const auto has = [&](char letter) {
    return operation.layout.find(letter) != std::string_view::npos;
  };
  const auto word = [&](char letter) {
    const size_t place = operation.layout.find(letter);
    return place < arguments.size() ? arguments[place] : 0;
  };
  const auto number = [&](char letter) { return static_cast<int32_t>(word(letter)); };
  if (has('x')) return forget(word('x'));
  format::Queue* queue = word('m') != 0 ? queue_of(word('m'), scope) : nullptr;
  if (has('d') || has('s')) return note_transfer(queue, number(has('d') ? 'd' : 's'), has('d'));
  if (has('B')) {
    const std::span batch(reinterpret_cast<const BatchItem*>(word('B')),
                          word('B') != 0 ? static_cast<uint32_t>(word('N')) : 0);
    for (const BatchItem& item : batch) note_transfer(queue, item.peer, item.kind == 0);
    return;
  }
  constexpr std::string_view kDatatypes[] = {"int8",    "int16",  "int32",   "float16",
                                             "float32", "int64",  "uint64",  "uint8",
                                             "uint16",  "uint32", "float64", "bfloat16"};
  const auto datatype = static_cast<uint32_t>(word('t'));
  note_collective(queue, operation.name,
                  has('t') && datatype < std::size(kDatatypes) ? kDatatypes[datatype] : "",
                  word('c'));
}

// The first call on a communicator blocks until its peers make theirs, so it is noted before.
int call(const Operation& operation, const NextCall::Target& target, const Arguments& a) {
  constexpr int kNotSupported = 5;
  static thread_local constinit bool is_inside = false;
  if (target.function == nullptr) return kNotSupported;
  const bool is_nested = is_inside;
  is_inside = true;
  if (!is_nested) note(operation, a, target.scope);
  const auto next =
      reinterpret_cast<int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word)>(
          target.function);
  const int result = next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
  is_inside = is_nested;
  return result;
}

}  // namespace

#define WRAP_HCCL(name, layout)                                                               \
  SONDE_EXPORT int Hccl##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                              Word i, Word j) {                                               \
    static constinit NextCall next;                                                           \
    const auto caller = reinterpret_cast<Word>(__builtin_return_address(0));                  \
    return call({#name, layout}, next.for_caller("Hccl" #name, caller),                       \
                {a, b, c, d, e, f, g, h, i, j});                                              \
  }

WRAP_HCCL(AllReduce, "..ct.m")
WRAP_HCCL(Broadcast, ".ct.m")
WRAP_HCCL(Reduce, "..ct..m")
WRAP_HCCL(ReduceScatter, "..ct.m")
WRAP_HCCL(ReduceScatterV, ".......m")
WRAP_HCCL(Scatter, "..ct.m")
WRAP_HCCL(AllGather, "..ctm")
WRAP_HCCL(AllGatherV, "......m")
WRAP_HCCL(AlltoAll, ".ct...m")
WRAP_HCCL(AlltoAllV, "........m")
WRAP_HCCL(AlltoAllVC, ".....m")
WRAP_HCCL(Send, "...dm")
WRAP_HCCL(Recv, "...sm")
WRAP_HCCL(BatchSendRecv, "BNm")
WRAP_HCCL(CommDestroy, "x")

}  // namespace sonde::agent::comm::hccl
