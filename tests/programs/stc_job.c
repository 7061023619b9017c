#include <stddef.h>

void* stcRegisterFatBinary(void* binary);
int stcLaunchKernel(void);
int stcMalloc(void** memory, size_t size);
int stcFree(void* memory);

int main(void) {
  void* memory = NULL;
  if (stcRegisterFatBinary(&memory) != &memory || stcMalloc(&memory, ~(size_t)0 / 2) != 2) return 1;
  return stcMalloc(&memory, 64) + stcLaunchKernel() + stcFree(memory);
}
