/* c = a * b, for square matrices. The cores take turns at the rows. */
#include <riscv_vector.h>

#include "device.h"

static void multiply_row(float* out, const float* row, const float* b, int n) {
  for (int column = 0; column < n;) {
    const size_t lanes = __riscv_vsetvl_e32m1(n - column);
    vfloat32m1_t sum = __riscv_vfmv_v_f_f32m1(0, lanes);
    for (int k = 0; k < n; ++k) {
      const vfloat32m1_t part = __riscv_vle32_v_f32m1(&b[k * n + column], lanes);
      sum = __riscv_vfmacc_vf_f32m1(sum, row[k], part, lanes);
    }
    __riscv_vse32_v_f32m1(&out[column], sum, lanes);
    column += (int)lanes;
  }
}

void matmul(float* c, const float* a, const float* b, int n) {
  for (int row = core_id(); row < n; row += core_count()) {
    multiply_row(&c[row * n], &a[row * n], b, n);
  }
}
