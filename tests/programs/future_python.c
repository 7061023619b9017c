// Exports what a Python of an unknown version does.
#include <stdlib.h>

char _PyRuntime[4096];
const unsigned long Py_Version = 0x036300f0;

void Py_Initialize(void) { abort(); }

int main(void) { Py_Initialize(); }
