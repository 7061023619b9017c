/* SWLU's profiler, over sonde/sonde.h. */
#include <sonde/sonde.h>
#include <stdio.h>
#include <string.h>
#include <swlu.h>

#include "swlu_team.h"

int swlu_prof_index = 0;
int swlu_prof_set_mpi = 0;
int swlu_prof_print_every = 0;

static struct Instance {
  sonde_profile* profile;
  int is_running;
  int was_started;
} instances[SWLU_INSTANCES];

/* swlu_debug.c has the constructor that catches signals from the start, and this links it in. */
void (*const swlu_debug_link)(void) = swlu_debug_init;

static void warn(const char* call, const char* message) {
  fprintf(stderr, "Warning : %s: %s\n", call, message);
}

static struct Instance* current(const char* call, int must_exist) {
  if (swlu_prof_index < 0 || swlu_prof_index >= SWLU_INSTANCES) {
    warn(call, "swlu_prof_index must be from 0 to 31; the call is ignored");
    return NULL;
  }
  if (must_exist && instances[swlu_prof_index].profile == NULL) {
    warn(call, "swlu_prof_init must come first; the call is ignored");
    return NULL;
  }
  return &instances[swlu_prof_index];
}

static int own_rank(void) {
  const int rank = swlu_team_world_rank();
  return rank >= 0 ? rank : sonde_rank();
}

void swlu_prof_init(void) {
  struct Instance* instance = current(__func__, 0);
  if (instance == NULL) return;
  const char* problem = swlu_team_join(swlu_prof_index);
  if (problem != NULL) warn(__func__, problem);
  if (instance->is_running) warn(__func__, "the instance was running; its samples are dropped");
  sonde_profile_destroy(instance->profile);
  *instance = (struct Instance){sonde_profile_create(), 0, 0};
  if (instance->profile == NULL) warn(__func__, sonde_error());
}

void swlu_prof_start(void) {
  struct Instance* instance = current(__func__, 1);
  if (instance == NULL) return;
  if (instance->is_running) warn(__func__, "it is running already");
  instance->is_running = instance->was_started = 1;
  sonde_profile_start(instance->profile);
}

void swlu_prof_stop(void) {
  struct Instance* instance = current(__func__, 1);
  if (instance == NULL) return;
  if (!instance->is_running) warn(__func__, "swlu_prof_start must come first");
  instance->is_running = 0;
  sonde_profile_stop(instance->profile);
}

static void take(void* report, const void* data, size_t size) {
  if (sonde_report_add(report, data, size) != 0) warn("swlu_prof_print", sonde_error());
}

/* Writes swlu_prof[<index>][.<role><rank>].txt and .dot. */
static void write_files(sonde_report* report, const char* role, int rank) {
  char stem[64] = "swlu_prof";
  char path[80];
  if (swlu_prof_index > 0) snprintf(stem, sizeof stem, "swlu_prof%d", swlu_prof_index);
  if (role != NULL) snprintf(stem + strlen(stem), sizeof stem - strlen(stem), ".%s%d", role, rank);
  snprintf(path, sizeof path, "%s.txt", stem);
  if (sonde_report_write(report, SONDE_SWLU, path) != 0) warn("swlu_prof_print", sonde_error());
  snprintf(path, sizeof path, "%s.dot", stem);
  if (sonde_report_write(report, SONDE_DOT, path) != 0) warn("swlu_prof_print", sonde_error());
}

void swlu_prof_print(void) {
  struct Instance* instance = current(__func__, 1);
  if (instance == NULL) return;
  if (!instance->was_started) warn(__func__, "swlu_prof_start was never called");
  if (instance->is_running) warn(__func__, "swlu_prof_stop was not called; sampling stops here");
  instance->is_running = 0;
  sonde_profile_stop(instance->profile);

  const int rank = own_rank();
  size_t size = 0;
  const void* data = sonde_profile_data(instance->profile, rank, &size);
  sonde_report* report = sonde_report_create();
  if (swlu_team_gather(swlu_prof_index, data, size, take, report)) {
    write_files(report, rank > 0 ? "from" : NULL, rank);
    if (*sonde_report_warnings(report) != '\0') warn(__func__, sonde_report_warnings(report));
  }
  sonde_report_destroy(report);
  if (!swlu_prof_print_every) return;
  report = sonde_report_create();
  take(report, data, size);
  write_files(report, "rank", rank < 0 ? 0 : rank);
  sonde_report_destroy(report);
}

static void warn_of_old_name(void) {
  static int has_warned;
  if (has_warned++ == 0)
    fputs("Warning : samprof_* is deprecated, please use swlu_prof_* instead\n", stderr);
}

/* Each call under its old name, and under both names as Fortran compilers spell them. */
#define OTHER_NAMES(verb)                            \
  void samprof_##verb(void) {                        \
    warn_of_old_name();                              \
    swlu_prof_##verb();                              \
  }                                                  \
  void samprof_##verb##_(void) { samprof_##verb(); } \
  void swlu_prof_##verb##_(void) { swlu_prof_##verb(); }

OTHER_NAMES(init)
OTHER_NAMES(start)
OTHER_NAMES(stop)
OTHER_NAMES(print)
