// NCCL's profiler interface in version VERSION, as far as the stand-ins use it. With NCCL_SOURCE,
// they are built from NCCL's own header instead.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#ifdef NCCL_SOURCE
using ncclResult_t = int;
using ncclDebugLogger_t = void*;
using ncclPid_t = pid_t;
#include "nccl_profiler.h"
#define JOIN(a, b, c) a##b##c
#define VERSIONED(name, version) JOIN(name, version, _t)
using Description = VERSIONED(ncclProfilerEventDescr_v, VERSION);
using Plugin = VERSIONED(ncclProfiler_v, VERSION);
#else
#if VERSION == 1
using Name = uint8_t;
#else
using Name = const char*;
#endif
#if VERSION < 4
#define COMMUNICATOR \
  const char* name;  \
  uint64_t commHash;
#else
#define COMMUNICATOR
#endif

struct Description {
#if VERSION < 5
  uint8_t type;
#else
  uint64_t type;
#endif
  void* parentObj;
  int rank;
  union {
    struct {
      COMMUNICATOR
      uint64_t seqNumber;
      Name func;
      const void* sendBuff;
      void* recvBuff;
      size_t count;
      int root;
      Name datatype;
    } coll;
    struct {
      COMMUNICATOR
      Name func;
      void* buff;
      Name datatype;
      size_t count;
      int peer;
    } p2p;
  };
};

struct Plugin {
  const char* name;
#if VERSION < 4
  int (*init)(void**, int*);
#elif VERSION == 4
  int (*init)(void**, int*, const char*, uint64_t, int, int, int, void*);
#else
  int (*init)(void**, uint64_t, int*, const char*, int, int, int, void*);
#endif
  int (*startEvent)(void*, void**, Description*);
  int (*stopEvent)(void*);
  int (*recordEventState)(void*, int, void*);
  int (*finalize)(void*);
};

enum { ncclProfileGroup = 1, ncclProfileColl = 2, ncclProfileP2p = 4, ncclProfileProxyCtrl = 32 };
#endif
