// Products with very few columns, such as an output layer's: dot products, four at a time.
#pragma once
#include "matrix.h"

INLINE float sum_of_lanes(const Vector& x) {
  Four sum{};
  UNROLLED for (int i = 0; i < LANES / 4; ++i) sum += ((const Four*)&x)[i];
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

// Each row of `a` must lie in order.
static void multiply_narrow(const Product& p) {
  alignas(64) float gathered[4 * BLOCK_DEPTH];
  for (i64 k = 0; k < p.k; k += 4 * BLOCK_DEPTH)
    for (i64 column = 0; column < p.n; ++column) {
      const i64 depth = least(4 * BLOCK_DEPTH, p.k - k), whole = depth / LANES * LANES;
      const float* b = &element(p.b, k, column);
      if (p.b.row != 1) pack(from(p.b, k, column), depth, 1, 1, gathered), b = gathered;
      for (i64 row = 0; row < p.m; row += 4) {
        const float* a[4];
        Vector sums[4] = {};
        UNROLLED for (int i = 0; i < 4; ++i) a[i] = &element(p.a, least(row + i, p.m - 1), k);
        for (i64 d = 0; d < whole; d += LANES)
          UNROLLED for (int i = 0; i < 4; ++i) sums[i] += *(const Vector*)(a[i] + d) * *(const Vector*)(b + d);
        UNROLLED for (int i = 0; i < 4; ++i) {
          float sum = sum_of_lanes(sums[i]);
          for (i64 d = whole; d < depth; ++d) sum += a[i][d] * b[d];
          if (row + i < p.m) store(p, row + i, column, sum, k == 0, k + depth == p.k);
        }
      }
    }
}
