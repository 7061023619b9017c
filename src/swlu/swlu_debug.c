/* SWLU's stacks, on request and at a crash, over sonde/sonde.h. */
#include <fcntl.h>
#include <signal.h>
#include <sonde/sonde.h>
#include <stdio.h>
#include <string.h>
#include <swlu.h>
#include <unistd.h>

#include "swlu_team.h"

enum { TO_FILE = 30, TO_SCREEN = 31 };

static int rank = -1;
static char file_name[32];

static void put(int fd, const char* text) {
  for (ssize_t count = 0; *text != '\0'; text += count) {
    count = write(fd, text, strlen(text));
    if (count <= 0) return;
  }
}

static const char* signal_name(int signal) {
  switch (signal) {
    case SIGSEGV: return "SIGSEGV";
    case SIGBUS: return "SIGBUS";
    case SIGFPE: return "SIGFPE";
    case SIGILL: return "SIGILL";
    case SIGABRT: return "SIGABRT";
    default: return signal == TO_FILE ? "signal 30" : "signal 31";
  }
}

static void put_stack(int fd, int signal, const char* stack) {
  put(fd, "swlu: the stack at ");
  put(fd, signal_name(signal));
  put(fd, "\n");
  put(fd, stack);
}

/* Calls come one at a time. */
static void on_signal(int signal, const uint64_t* addresses, int count) {
  static char stack[1 << 17];
  static int has_file;
  const int to_screen = signal != TO_FILE && rank <= 0;
  if (signal == TO_SCREEN && !to_screen) return;
  sonde_format_stack(addresses, count, stack, sizeof stack);
  if (to_screen) put_stack(STDERR_FILENO, signal, stack);
  if (signal == TO_SCREEN) return;
  const int fd =
      open(file_name, O_WRONLY | O_CREAT | O_CLOEXEC | (has_file++ ? O_APPEND : O_TRUNC), 0666);
  put_stack(fd, signal, stack);
  close(fd);
  if (signal == TO_FILE && fd >= 0) return;
  put(STDERR_FILENO, fd >= 0 ? "swlu: the stack is in " : "swlu: cannot write ");
  put(STDERR_FILENO, file_name);
  put(STDERR_FILENO, "\n");
}

static void catch_signals(int own_rank) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, TO_FILE, TO_SCREEN};
  rank = own_rank;
  snprintf(file_name, sizeof file_name, "swlu_debug%d.txt", rank < 0 ? 0 : rank);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; ++i)
    sonde_on_signal(signals[i], on_signal);
}

__attribute__((constructor)) static void catch_signals_from_start(void) {
  catch_signals(sonde_rank());
}

void swlu_debug_init(void) {
  const int world_rank = swlu_team_world_rank();
  catch_signals(world_rank >= 0 ? world_rank : sonde_rank());
}

void swlu_build_symtable(void) {
  const uint64_t caller = (uint64_t)__builtin_return_address(0);
  char line[4096];
  sonde_format_stack(&caller, 1, line, sizeof line);
  if (strstr(line, " in ?? ") == NULL) return;
  fputs("Warning : the program is stripped, so its functions will have addresses and no names\n",
        stderr);
}

void swlu_debug_init_(void) { swlu_debug_init(); }
void swlu_build_symtable_(void) { swlu_build_symtable(); }
