/* The tarball's bin/sonde. It starts libexec/sonde on the machine's own C and C++ libraries if they
 * are new enough, since vendors' libraries may need those, and on the tarball's copies otherwise.
 * It sets no variable, so the job is not affected. The wheel's has the rest in TREE, below its
 * prefix. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef TREE
#define TREE ""
#endif

static char* inside(const char* prefix, const char* name) {
  char* path = NULL;
  if (asprintf(&path, "%s" TREE "/%s", prefix, name) < 0) err(1, "%s", name);
  return path;
}

int main(int argc, char** argv) {
  char* prefix = realpath("/proc/self/exe", NULL);
  if (prefix == NULL) err(1, "/proc/self/exe");
  for (int i = 0; i < 2; ++i) *strrchr(prefix, '/') = '\0';
  char* words[argc + 4];
  words[0] = inside(prefix, "libexec/sonde-loader");
  words[1] = "--library-path";
  words[2] = inside(prefix, "lib/sonde/runtime");
  words[3] = inside(prefix, "libexec/sonde");
  memcpy(words + 4, argv + 1, argc * sizeof *argv);
  const int is_new_enough = strverscmp(gnu_get_libc_version(), NEEDED_GLIBC) >= 0 &&
                            dlopen("libstdc++.so.6", RTLD_LAZY) != NULL;
  char** command = is_new_enough ? words + 3 : words;
  execv(command[0], command);
  err(1, "%s", command[0]);
}
