// What the three ways of multiplying share.
#pragma once
#include "prelude.h"

#if defined(__AVX512F__)
constexpr int LANES = 16, TILE_VECTORS = 4;
#elif defined(__AVX__)
constexpr int LANES = 8, TILE_VECTORS = 2;
#elif defined(__aarch64__)
constexpr int LANES = 4, TILE_VECTORS = 4;
#else
constexpr int LANES = 4, TILE_VECTORS = 2;
#endif
constexpr int TILE_ROWS = 6, TILE_COLUMNS = TILE_VECTORS * LANES;  // a tile's sums fill the registers
constexpr i64 BLOCK_DEPTH = 256, BLOCK_ROWS = 44 * TILE_ROWS;      // a block of `a` stays in the second cache

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
#define UNROLLED PRAGMA(GCC unroll 8)

INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }
INLINE float& element(const Matrix& x, i64 row, i64 column) { return x.data[row * x.row + column * x.column]; }
INLINE Matrix transposed(const Matrix& x) { return {x.data, x.column, x.row}; }
INLINE Matrix from(const Matrix& x, i64 row, i64 column) { return {&element(x, row, column), x.row, x.column}; }

// Store one element's sum over a block of the depth. The first block adds the bias, and the last applies the rest.
INLINE void store(const Product& p, i64 row, i64 column, float sum, bool first, bool last) {
  sum += !first ? element(p.out, row, column) : p.bias.data ? element(p.bias, row, column) : 0;
  if (last && p.relu && sum < 0) sum = 0;
  if (last && p.gate.data && element(p.gate, row, column) <= 0) sum = 0;
  element(p.out, row, column) = sum;
}

// Copy [depth, width] of x into rows of `padded` floats.
static void pack(const Matrix x, i64 depth, i64 width, i64 padded, float* to) {
  i64 k = 0;
  if (x.column == 1 && width == padded && width % LANES == 0) {
    for (; k < depth; ++k)
      for (i64 j = 0; j < width; j += LANES) *(Vector*)(to + k * padded + j) = *(const Vector*)&element(x, k, j);
  } else if (x.row == 1 && width == padded && width % 4 == 0) {  // a layer's weights: transpose squares of four
    k = depth / 4 * 4;
    for (i64 j = 0; j < width; j += 4)
      for (i64 i = 0; i < k; i += 4) {
        const float* corner = x.data + j * x.column + i;
        const Four a = *(const Four*)corner, b = *(const Four*)(corner + x.column);
        const Four c = *(const Four*)(corner + 2 * x.column), d = *(const Four*)(corner + 3 * x.column);
        UNROLLED for (int r = 0; r < 4; ++r) *(Four*)(to + (i + r) * padded + j) = Four{a[r], b[r], c[r], d[r]};
      }
  }
  for (; k < depth; ++k)
    for (i64 j = 0; j < padded; ++j) to[k * padded + j] = j < width ? element(x, k, j) : 0;
}
