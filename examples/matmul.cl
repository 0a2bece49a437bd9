#include <specfold/constant.h>

#define MAX_TILE 8

SPECFOLD_CONSTANT(int, rows, 1);
SPECFOLD_CONSTANT(int, columns, 1);

// c = a b, for square matrices of side n. Each work-item keeps a tile of rows x columns sums in
// registers. Its columns lie a group's width apart, so neighbours read neighbouring elements.
kernel void matmul(global float* c, global const float* a, global const float* b, int n) {
  const int width = get_local_size(0);
  const int top = get_global_id(1) * rows();
  const int left = get_group_id(0) * width * columns() + get_local_id(0);

  float sums[MAX_TILE][MAX_TILE];
  for (int i = 0; i < rows(); ++i)
    for (int j = 0; j < columns(); ++j) sums[i][j] = 0;

  for (int k = 0; k < n; ++k)
    for (int i = 0; i < rows(); ++i)
      for (int j = 0; j < columns(); ++j)
        sums[i][j] += a[(top + i) * n + k] * b[k * n + left + j * width];

  for (int i = 0; i < rows(); ++i)
    for (int j = 0; j < columns(); ++j) c[(top + i) * n + left + j * width] = sums[i][j];
}
