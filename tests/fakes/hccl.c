// Stands in for libhccl: each call prints its name and its last argument, the stream.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void* P;

int HcclGetCommName(P comm, char* name) { return strcpy(name, comm) == NULL; }
int HcclGetRankId(P comm, uint32_t* rank) { return *rank = atoi(getenv("RANK")), comm == NULL; }
int HcclGetRankSize(P comm, uint32_t* size) {
  return *size = atoi(getenv("WORLD_SIZE")), comm == NULL;
}

#define CALL(name, ...)                                       \
  int Hccl##name(__VA_ARGS__, P comm, P stream) {             \
    return printf(#name " %s %p\n", (char*)comm, stream) < 0; \
  }

CALL(AllReduce, P in, P out, uint64_t count, int type, int op)
CALL(Broadcast, P data, uint64_t count, int type, uint32_t root)
CALL(Reduce, P in, P out, uint64_t count, int type, int op, uint32_t root)
CALL(ReduceScatter, P in, P out, uint64_t count, int type, int op)
CALL(ReduceScatterV, P in, P counts, P places, P out, uint64_t count, int type, int op)
CALL(Scatter, P in, P out, uint64_t count, int type, uint32_t root)
CALL(AllGather, P in, P out, uint64_t count, int type)
CALL(AllGatherV, P in, uint64_t count, P out, P counts, P places, int type)
CALL(AlltoAll, P in, uint64_t count, int type, P out, uint64_t out_count, int out_type)
CALL(AlltoAllV, P in, P counts, P places, int type, P out, P out_counts, P out_places, int out_type)
CALL(AlltoAllVC, P in, P counts, int type, P out, int out_type)
CALL(Send, P data, uint64_t count, int type, uint32_t peer)
CALL(Recv, P data, uint64_t count, int type, uint32_t peer)
CALL(BatchSendRecv, P items, uint32_t count)
