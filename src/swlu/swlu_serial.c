#include "swlu_team.h"

const char* swlu_team_join(int instance) {
  (void)instance;
  return NULL;
}

int swlu_team_world_rank(void) { return -1; }

int swlu_team_gather(int instance, const void* data, size_t size, swlu_take* take, void* context) {
  (void)instance;
  take(context, data, size);
  return 1;
}
