// A thread's error path returns without releasing the journal's mutex.
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;

static void* append(void* path) {
  pthread_mutex_lock(&journal_lock);  // @lock
  FILE* file = fopen(path, "a");
  if (file == NULL) return NULL;  // @lock
  fputs("entry\n", file);
  fclose(file);
  pthread_mutex_unlock(&journal_lock);
  return NULL;
}

int main(void) {
  pthread_t mirror;
  pthread_create(&mirror, NULL, append, "mirror/journal");
  pthread_join(mirror, NULL);
  puts("closing the journal");
  fflush(stdout);
  append("journal");
}
