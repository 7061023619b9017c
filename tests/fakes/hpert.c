// Stream Computing's runtime without a card.
#include <stdlib.h>
#include <unistd.h>

void* stcRegisterFatBinary(void* binary) { return binary; }
int stcModuleLoadData(void) { return usleep(2000); }
int stcLaunchKernel(void) { return stcModuleLoadData(); }
int stcMalloc(void** memory, size_t size) { return (*memory = malloc(size)) == NULL ? 2 : 0; }

int stcFree(void* memory) {
  free(memory);
  return 0;
}
