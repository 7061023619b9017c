// Freestanding code, for any machine.
static inline __attribute__((always_inline)) void put(volatile int* out, int value) {
  *out = value * value;  // @put
}

void dropped(void) { asm volatile(".rept 100; nop; .endr"); }

void first(volatile int* out, int count) {
  for (int i = 0; i < count; ++i) put(out + i, i);
}

void second(volatile int* out) {
  put(out, out[1]);
  first(out, out[2]);
}
