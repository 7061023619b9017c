// Stands for a test of an instruction that this CPU lacks.
#include <signal.h>

int main(void) { raise(SIGILL); }
