// Parses settings, one of which lacks its "=".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double value_of(const char* setting) {
  const char* equals = strchr(setting, '=');
  return strtod(equals + 1, NULL);  // @value
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    printf("reading %s\n", argv[i]);
    fflush(stdout);
    printf("  %g\n", value_of(argv[i]));
  }
}
