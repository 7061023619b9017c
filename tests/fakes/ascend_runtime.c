// Ascend's runtime without a device. A function's handle is its name, and one block is a fault.
// With FAKE_OLD_RUNTIME it gives neither numbers nor names.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  uint32_t task, stream, thread, device, code;
  const char* kernel;
} Exception;

static void (*callbacks[4])(Exception*);
static int callback_count;
static Exception fault;
static uint32_t last_task = 65533;
static uint32_t last_stream;
static uint32_t current_device;

static int is_old(void) { return getenv("FAKE_OLD_RUNTIME") != NULL; }

int rtSetDevice(int32_t device) {
  current_device = device;
  return 0;
}

int rtRegTaskFailCallbackByModule(const char* module, void (*callback)(Exception*)) {
  if (module == NULL || callback_count == 4 || is_old()) return 107000;
  callbacks[callback_count++] = callback;
  return 0;
}

int rtsLaunchKernelWithConfig(const char* function, uint32_t blocks, const uint32_t* stream) {
  last_stream = *stream;
  ++last_task;
  if (blocks == 1)
    fault = (Exception){last_task & 0xffff, last_stream, 0, current_device, 507035, function};
  return 0;
}

int rtKernelLaunchWithHandleV2(const char* binary, uint64_t key, uint32_t blocks, void* arguments,
                               void* shared, const uint32_t* stream) {
  return key == 0 || arguments != shared ? 107000
                                         : rtsLaunchKernelWithConfig(binary, blocks, stream);
}

int rtGetTaskIdAndStreamID(uint32_t* task, uint32_t* stream) {
  *task = last_task;
  *stream = last_stream;
  return is_old() ? 207000 : 0;
}

int rtGetFuncHandleFromExceptionInfo(const Exception* exception, const char** function) {
  *function = exception->kernel;
  return 0;
}

int rtsFuncGetName(const char* function, uint32_t size, char* name) {
  return is_old() ? 207000 : snprintf(name, size, "%s", function) < 0;
}

int rtDeviceSynchronize(void) {
  for (int i = 0; i < callback_count && fault.code != 0; ++i) callbacks[i](&fault);
  return (int)fault.code;
}
