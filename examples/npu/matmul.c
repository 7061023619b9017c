/* matmul [SIZE [LAUNCHES]] [--fault]: multiplies matrices on 8 cores, and checks the result. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npu.h"

enum { kCores = 8, kLargest = 512 };

static float a[kLargest * kLargest], b[kLargest * kLargest], c[kLargest * kLargest];

/* Small whole numbers, so that the sums are exact in any order. */
static void fill(int n) {
  for (int i = 0; i < n * n; ++i) {
    a[i] = (float)(i % 7);
    b[i] = (float)(i % 5);
  }
}

static void check(int n) {
  for (int i = 0; i < n * n; ++i) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[i / n * n + k] * b[k * n + i % n];
    if (c[i] != sum) errx(1, "c[%d] is %g, and should be %g", i, c[i], sum);
  }
  printf("%d x %d on %d cores: correct\n", n, n, kCores);
}

int main(int argc, char** argv) {
  const int is_faulty = strcmp(argv[argc - 1], "--fault") == 0;
  const int n = argc - is_faulty > 1 ? (int)strtol(argv[1], NULL, 10) : 20;
  const int launches = argc - is_faulty > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  if (n < 1 || n > kLargest) errx(2, "usage: matmul [SIZE [LAUNCHES]] [--fault]; SIZE is 1 to 512");
  const size_t size = sizeof(float) * n * n;
  const npu_address left = npu_allocate(size);
  const npu_address right = npu_allocate(size);
  const npu_address product = npu_allocate(size);
  fill(n);
  npu_copy_in(left, a, size);
  npu_copy_in(right, b, size);
  for (int i = 0; i < launches; ++i) {
    const uint32_t arguments[] = {is_faulty ? 0 : product, left, right, n};
    if (npu_launch("matmul", kCores, arguments) != 0) return 1;
    npu_copy_out(c, product, size);
    check(n);
  }
  return 0;
}
