// The general product, in tiles that fit the registers and blocks that fit the caches (Goto and van de Geijn 2008).
#pragma once
#include "matrix.h"

struct Tile {
  i64 row, column, width, depth;
  bool first, last;
  Matrix a;
  const float* panel;
};

template <int rows, int vectors>
static void multiply_tile(const Product& p, const Tile& t) {
  Vector sums[rows][vectors];
  UNROLLED for (int i = 0; i < rows; ++i) UNROLLED for (int j = 0; j < vectors; ++j) sums[i][j] = Vector{};
  const float *a = t.a.data, *panel = t.panel;
  const i64 down = t.a.row, along = t.a.column;
  PRAGMA(GCC unroll 2) for (i64 k = t.depth; k > 0; --k, a += along, panel += vectors * LANES) {
    UNROLLED for (int i = 0; i < rows; ++i) {
      const float factor = a[i * down];
      UNROLLED for (int j = 0; j < vectors; ++j) sums[i][j] += factor * ((const Vector*)panel)[j];
    }
  }
  if (t.width < vectors * LANES || p.out.column != 1 || (p.bias.data && p.bias.column != 1)) {
    float spilled[rows][vectors * LANES];
    UNROLLED for (int i = 0; i < rows; ++i) UNROLLED for (int j = 0; j < vectors; ++j)
      ((Vector*)spilled[i])[j] = sums[i][j];
    for (i64 i = 0; i < rows; ++i)
      for (i64 j = 0; j < t.width; ++j) store(p, t.row + i, t.column + j, spilled[i][j], t.first, t.last);
    return;
  }
  const Matrix start = t.first ? p.bias : p.out, out = from(p.out, t.row, t.column);
  const float* gate = t.last && p.gate.data ? &element(p.gate, t.row, t.column) : nullptr;
  const float* added = start.data ? &element(start, t.row, t.column) : nullptr;
  const bool relu = t.last && p.relu;
  const Vector zero{};
  UNROLLED for (int i = 0; i < rows; ++i) UNROLLED for (int j = 0; j < vectors; ++j) {
    Vector sum = sums[i][j];
    if (added) sum += ((const Vector*)(added + i * start.row))[j];
    if (relu) sum = sum < zero ? zero : sum;
    if (gate) sum = ((const Vector*)(gate + i * out.row))[j] <= zero ? zero : sum;
    ((Vector*)(out.data + i * out.row))[j] = sum;
  }
}

template <int vectors>
INLINE void multiply_rows(const Product& p, const Tile& t, i64 rows) {
  if (rows >= 6) return multiply_tile<6, vectors>(p, t);
  Tile rest = t;
  if (rows & 4) multiply_tile<4, vectors>(p, rest), rest.row += 4, rest.a = from(rest.a, 4, 0);
  if (rows & 2) multiply_tile<2, vectors>(p, rest), rest.row += 2, rest.a = from(rest.a, 2, 0);
  if (rows & 1) multiply_tile<1, vectors>(p, rest);
}

// Copy [rows, depth] of a matrix whose columns are in order, so that each tile's rows lie together.
static void pack_rows(const Matrix a, i64 rows, i64 depth, float* to) {
  for (i64 near = 0; near < depth; near += 8)
    for (i64 i = 0; i < rows; i += TILE_ROWS)
      for (i64 k = near; k < least(near + 8, depth); ++k)
        __builtin_memcpy(to + i * depth + k * TILE_ROWS, &element(a, i, k), 4 * TILE_ROWS);
}

// The rows [top, bottom) and the columns [left, right) of the product.
static void multiply_dense(const Product& p, i64 top, i64 bottom, i64 left, i64 right) {
  alignas(64) float panels[BLOCK_DEPTH * TILE_COLUMNS];
  alignas(64) static thread_local float block[BLOCK_ROWS * BLOCK_DEPTH];
  // Walking down the columns of a wide matrix hits the same few cache sets again and again. So such an `a` is
  // copied first, and where there is little else to do, `b` is taken a few whole rows at a time.
  float* const packed = p.a.row == 1 && p.a.column >= 128 && right - left > 2 * TILE_COLUMNS ? block : nullptr;
  const i64 block_depth = p.m <= TILE_ROWS && p.b.row >= 128 ? 16 : BLOCK_DEPTH;
  for (i64 k = 0; k < p.k; k += block_depth)
    for (i64 row = top; row < bottom; row += BLOCK_ROWS) {
      const i64 depth = least(block_depth, p.k - k), rows = least(BLOCK_ROWS, bottom - row);
      const i64 packed_rows = packed ? rows / TILE_ROWS * TILE_ROWS : 0;
      pack_rows(from(p.a, row, k), packed_rows, depth, packed);
      for (i64 column = left; column < right;) {
        const i64 count = least((right - column) / TILE_COLUMNS, BLOCK_DEPTH / depth);  // of whole panels
        const i64 padded = count ? TILE_COLUMNS : LANES, width = least(padded, right - column);
        const i64 end = column + (count ? count * width : width);
        for (i64 j = column; j < end; j += width)
          pack(from(p.b, k, j), depth, width, padded, panels + (j - column) * depth);
        for (i64 i = 0; i < rows; i += TILE_ROWS) {
          const Matrix a = i < packed_rows ? Matrix{packed + i * depth, 1, TILE_ROWS} : from(p.a, row + i, k);
          Tile tile{row + i, column, width, depth, k == 0, k + depth == p.k, a, panels};
          for (; tile.column < end; tile.column += width, tile.panel += depth * padded)
            count ? multiply_rows<TILE_VECTORS>(p, tile, rows - i) : multiply_rows<1>(p, tile, rows - i);
        }
        column = end;
      }
    }
}
