// A library that calls back into the program, or crashes while it is being loaded.
volatile int calls;

#ifdef CRASH_ON_LOAD
int* volatile absent;
__attribute__((constructor)) void on_load(void) { *absent = 1; }
#endif

#ifdef PADDING
__attribute__((section(".text.hot"))) void padding(void) {
  asm volatile(".rept " PADDING "; nop; .endr");
}
#endif

static inline __attribute__((always_inline)) void count_call(void (*function)(void)) {
  function();  // @call
  ++calls;
}

__attribute__((noinline)) static void hidden(void (*function)(void)) {
  count_call(function);  // @hidden
}

void call_back(void (*function)(void)) {
  hidden(function);  // @call_back
  ++calls;
}
