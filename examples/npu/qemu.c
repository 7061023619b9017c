#define _GNU_SOURCE
#include "qemu.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mailbox.h"

int memory_file_of(const void* content, size_t size) {
  const int file = memfd_create("npu", 0);
  if (ftruncate(file, (off_t)size) != 0 ||
      (content != NULL && pwrite(file, content, size, 0) != (ssize_t)size))
    err(1, "memfd_create");
  return file;
}

/* The socket loses its name at once, and is then reached through /proc, by this user alone. */
static int listen_for_debugger(struct qemu* qemu) {
  char folder[] = "/tmp/npu-XXXXXX";
  struct sockaddr_un address = {AF_UNIX};
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (mkdtemp(folder) == NULL) err(1, "%s", folder);
  snprintf(address.sun_path, sizeof address.sun_path, "%s/stub", folder);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) != 0 || listen(listener, 1) != 0)
    err(1, "%s", address.sun_path);
  qemu->stub_file = open(address.sun_path, O_PATH | O_CLOEXEC);
  unlink(address.sun_path);
  rmdir(folder);
  snprintf(qemu->stub, sizeof qemu->stub, "/proc/%d/fd/%d", getpid(), qemu->stub_file);
  return listener;
}

static char* words[32];
static int word_count;

__attribute__((format(printf, 2, 3))) static void add(char* option, const char* format, ...) {
  va_list values;
  va_start(values, format);
  words[word_count++] = option;
  if (vasprintf(&words[word_count++], format, values) < 0) _exit(127);
  va_end(values);
}

static void become_qemu(const struct qemu* qemu, int listener) {
  words[word_count++] = "qemu-system-riscv32";
  words[word_count++] = "-nodefaults";
  if (qemu->is_halted) words[word_count++] = "-S";
  add("-M", "virt,memory-backend=ram");
  add("-object", "memory-backend-file,id=ram,size=%d,share=on,mem-path=/proc/self/fd/%d",
      NPU_MEMORY_SIZE, qemu->memory);
  add("-cpu", "rv32,v=true,vlen=128,vext_spec=v1.0");
  add("-smp", "%d", qemu->cores);
  add("-bios", "none");
  add("-nic", "none");
  add("-display", "none");
  add("-kernel", "/proc/self/fd/%d", memory_file_of(qemu->image, qemu->image_size));
  add("-chardev", "socket,id=stub,fd=%d,server=on,wait=off", listener);
  add("-gdb", "chardev:stub");
  if (qemu->plugin != NULL)
    add("-plugin", "/proc/self/fd/%d,out=/proc/self/fd/%d,from=%#x", open(qemu->plugin, O_RDONLY),
        qemu->counters, qemu->count_from);
  execvp(words[0], words);
  warn("%s (Debian's qemu-system-misc)", words[0]);
}

void qemu_start(struct qemu* qemu) {
  const int listener = listen_for_debugger(qemu);
  const pid_t parent = getpid();
  qemu->counters = memory_file_of(NULL, 0);
  qemu->pid = fork();
  if (qemu->pid < 0) err(1, "fork");
  if (qemu->pid == 0) {
    /* A Ctrl-C is for the program or its debugger, not for the device. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) become_qemu(qemu, listener);
    _exit(127);
  }
  close(listener);
}

void qemu_wait(struct qemu* qemu) {
  while (waitpid(qemu->pid, NULL, 0) < 0 && errno == EINTR) {
  }
  close(qemu->stub_file);
}
