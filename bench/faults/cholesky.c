// Factors a matrix that is not positive definite.
#include <assert.h>
#include <math.h>
#include <stdio.h>

static double root(double pivot) {
  assert(pivot > 0);  // @assert
  return sqrt(pivot);
}

int main(void) {
  double matrix[2][2] = {{4, 6}, {6, 5}};
  double first = root(matrix[0][0]);
  double below = matrix[1][0] / first;
  printf("%g %g %g\n", first, below, root(matrix[1][1] - below * below));
}
