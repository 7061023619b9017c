// A library of Ascend's operators, for Python to call.
#include <stdint.h>
#include <stdio.h>

int rtSetDevice(int32_t device);
int rtRegTaskFailCallbackByModule(const char* module, void (*callback)(const uint32_t*));
int rtsLaunchKernelWithConfig(const char* function, uint32_t blocks, const uint32_t* stream);
int rtKernelLaunchWithHandleV2(const char* binary, uint64_t key, uint32_t blocks, void* arguments,
                               void* shared, const uint32_t* stream);
int rtDeviceSynchronize(void);

static const uint32_t streams[] = {2, 5};

static void on_failure(const uint32_t* exception) { printf("own callback: %u\n", exception[4]); }

int start(void) { return rtSetDevice(3) + rtRegTaskFailCallbackByModule("job", on_failure); }
int add(int blocks) { return rtsLaunchKernelWithConfig("Add_7c1f", blocks, &streams[0]) != 0; }
int gather(int blocks) {
  return rtKernelLaunchWithHandleV2("GatherV2_91ab", 1, blocks, NULL, NULL, &streams[1]) != 0;
}
int synchronize(void) { return rtDeviceSynchronize() != 0; }
