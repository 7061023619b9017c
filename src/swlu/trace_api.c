/* Passes each call on to the tracing library, which `sonde trace record` names. */
#include <dlfcn.h>
#include <stdlib.h>

#include "sonde/trace.h"

static void* find(const char* name) {
  const char* path = getenv("SONDE_TRACE_LIBRARY");
  void* library = path != NULL && *path != '\0' ? dlopen(path, RTLD_NOW) : NULL;
  return library != NULL ? dlsym(library, name) : NULL;
}

static void* find_once(void** known, const char* name) {
  void* found = __atomic_load_n(known, __ATOMIC_ACQUIRE);
  if (found == NULL) {
    found = find(name);
    if (found == NULL) found = known;
    __atomic_store_n(known, found, __ATOMIC_RELEASE);
  }
  return found == known ? NULL : found;
}

/* Declares `next`, which is NULL in a program that is not being traced. */
#define FIND_NEXT(function) \
  static void* known;       \
  __typeof__(function)* next = find_once(&known, #function)

void sonde_range_push(const char* name) {
  FIND_NEXT(sonde_range_push);
  if (next) next(name);
}

void sonde_range_pop(void) {
  FIND_NEXT(sonde_range_pop);
  if (next) next();
}

void sonde_mark(const char* name) {
  FIND_NEXT(sonde_mark);
  if (next) next(name);
}

sonde_event* sonde_call_begin(const char* name) {
  FIND_NEXT(sonde_call_begin);
  return next ? next(name) : NULL;
}

void sonde_call_end(sonde_event* call) {
  FIND_NEXT(sonde_call_end);
  if (next) next(call);
}

sonde_event* sonde_kernel_begin(sonde_event* call, const char* name, int device, int stream) {
  FIND_NEXT(sonde_kernel_begin);
  return next ? next(call, name, device, stream) : NULL;
}

sonde_event* sonde_copy_begin(sonde_event* call, sonde_direction direction, int64_t bytes,
                              int device, int stream) {
  FIND_NEXT(sonde_copy_begin);
  return next ? next(call, direction, bytes, device, stream) : NULL;
}

void sonde_work_end(sonde_event* work, int has_failed) {
  FIND_NEXT(sonde_work_end);
  if (next) next(work, has_failed);
}

void sonde_core_ran(sonde_event* kernel, int core, int64_t start_ns, int64_t end_ns,
                    const char* counters) {
  FIND_NEXT(sonde_core_ran);
  if (next) next(kernel, core, start_ns, end_ns, counters);
}

/* The recorder of `sonde run` is preloaded, and has the real one. */
void sonde_step(void) {
  static void* known;
  void* next = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (next == NULL) {
    void* recorder = dlopen("libsonde_recorder.so", RTLD_NOW | RTLD_NOLOAD);
    next = recorder != NULL ? dlsym(recorder, "sonde_step") : &known;
    __atomic_store_n(&known, next, __ATOMIC_RELEASE);
  }
  if (next != NULL && next != &known) ((void (*)(void))next)();
}
