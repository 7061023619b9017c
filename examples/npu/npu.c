/* Each call of a sonde_ function is one of the hooks by which a runtime plugs in. */
#define _GNU_SOURCE
#include "npu.h"

#include <elf.h>
#include <err.h>
#include <sonde/sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mailbox.h"
#include "qemu.h"

extern const char npu_image[], npu_image_end[];

static int memory_file = -1;
static char* memory;
static size_t heap = NPU_HEAP;

static char* on_host(npu_address address, size_t size) {
  if (memory == NULL) {
    memory_file = memory_file_of(NULL, NPU_MEMORY_SIZE);
    memory = mmap(NULL, NPU_MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file, 0);
    if (memory == MAP_FAILED) err(1, "the device's memory");
  }
  const size_t offset = address - NPU_MEMORY;
  if (offset > NPU_MEMORY_SIZE || size > NPU_MEMORY_SIZE - offset)
    errx(1, "%#x is not in the device's memory", address);
  return memory + offset;
}

npu_address npu_allocate(size_t size) {
  if (size > NPU_HEAP_END - heap) errx(1, "the device's memory is used up");
  const npu_address address = NPU_MEMORY + heap;
  heap += (size + 63) / 64 * 64;
  return address;
}

static void copy(const char* name, sonde_direction direction, void* to, const void* from,
                 size_t size) {
  sonde_event* call = sonde_call_begin(name);
  sonde_event* work = sonde_copy_begin(call, direction, (int64_t)size, 0, 0);
  memcpy(to, from, size);
  sonde_work_end(work, 0);
  sonde_call_end(call);
}

void npu_copy_in(npu_address to, const void* from, size_t size) {
  copy(__func__, SONDE_TO_DEVICE, on_host(to, size), from, size);
}

void npu_copy_out(void* to, npu_address from, size_t size) {
  copy(__func__, SONDE_TO_HOST, to, on_host(from, size), size);
}

static npu_address symbol(const char* name) {
  const Elf32_Ehdr* header = (const Elf32_Ehdr*)npu_image;
  const Elf32_Shdr* sections = (const Elf32_Shdr*)(npu_image + header->e_shoff);
  for (const Elf32_Shdr* table = sections; table < sections + header->e_shnum; ++table) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const Elf32_Sym* symbols = (const Elf32_Sym*)(npu_image + table->sh_offset);
    const char* names = npu_image + sections[table->sh_link].sh_offset;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; ++i) {
      if (strcmp(names + symbols[i].st_name, name) == 0) return symbols[i].st_value;
    }
  }
  errx(1, "the device's image has no %s", name);
}

/* The plugin has written a line for each core. */
static void pass_on_counters(sonde_event* kernel, int file) {
  FILE* lines = fdopen(file, "r");
  for (char line[1024]; fgets(line, sizeof line, lines) != NULL;) {
    char* rest = line;
    const int core = (int)strtol(rest, &rest, 10);
    const long long start = strtoll(rest, &rest, 10);
    const long long end = strtoll(rest, &rest, 10);
    rest[strcspn(rest, "\n")] = '\0';
    sonde_core_ran(kernel, core, start, end, rest + strspn(rest, " "));
  }
  fclose(lines);
}

static void report_trap(const sonde_launch* launch, const struct mailbox* mailbox) {
  static const char* const causes[] = {
      "misaligned jump to", "jump to bad address",   "illegal instruction", "breakpoint",
      "misaligned load of", "load from bad address", "misaligned store to", "store to bad address"};
  char reason[64];
  snprintf(reason, sizeof reason, "%s %#x",
           mailbox->trap_cause < 8 ? causes[mailbox->trap_cause] : "exception with value",
           mailbox->trap_value);
  sonde_report_trap(launch, (int)mailbox->trapped - 1, mailbox->trap_pc, reason);
}

int npu_launch(const char* kernel, int cores, const uint32_t arguments[4]) {
  sonde_event* call = sonde_call_begin(__func__);
  struct mailbox* mailbox = (struct mailbox*)on_host(NPU_MEMORY + NPU_MAILBOX, sizeof *mailbox);
  *mailbox = (struct mailbox){.kernel = symbol(kernel), .cores = cores};
  memcpy(mailbox->arguments, arguments, sizeof mailbox->arguments);

  sonde_event* work = sonde_kernel_begin(call, kernel, 0, 0);
  struct qemu qemu = {.cores = cores,
                      .memory = memory_file,
                      .image = npu_image,
                      .image_size = npu_image_end - npu_image,
                      .is_halted = sonde_debugger_is_waiting(),
                      .plugin = work != NULL ? getenv("SONDE_QEMU_PLUGIN") : NULL,
                      .count_from = symbol("kernels_start")};
  qemu_start(&qemu);
  sonde_launch launch = {kernel, qemu.stub, qemu.image, qemu.image_size, 0, 8};
  sonde_launch_begin(&launch);
  qemu_wait(&qemu);
  sonde_launch_end(&launch);

  const int has_failed = mailbox->finished != mailbox->cores;
  if (mailbox->trapped != 0) report_trap(&launch, mailbox);
  if (mailbox->trapped == 0 && has_failed) warnx("the device stopped before %s ended", kernel);
  pass_on_counters(work, qemu.counters);
  sonde_work_end(work, has_failed);
  sonde_call_end(call);
  return has_failed ? -1 : 0;
}
