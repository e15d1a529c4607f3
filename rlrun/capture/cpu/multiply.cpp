// Matrix products at the sizes that RL has, where a BLAS spends as long choosing and packing as multiplying.
// The blocking follows Goto and van de Geijn 2008. Each element is summed in one order, however many threads run.

#ifdef _OPENMP
extern "C" int omp_get_thread_num(), omp_get_num_threads();
#endif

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
constexpr i64 PARALLEL_WORK = 1 << 21;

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
    UNROLLED for (int i = 0; i < rows; ++i) UNROLLED for (int j = 0; j < vectors; ++j) ((Vector*)spilled[i])[j] = sums[i][j];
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
static void multiply_part(const Product& p, i64 top, i64 bottom, i64 left, i64 right) {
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
        for (i64 j = column; j < end; j += width) pack(from(p.b, k, j), depth, width, padded, panels + (j - column) * depth);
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

INLINE float sum_of_lanes(const Vector& x) {
  Four sum{};
  UNROLLED for (int i = 0; i < LANES / 4; ++i) sum += ((const Four*)&x)[i];
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

// For an output with very few columns, whose `a` has its rows in order: dot products, four at a time.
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

extern "C" void multiply(const Product& given, int threads) {
  const Product& g = given;
  const Product swapped{g.n, g.m, g.k, transposed(g.out), transposed(g.b), transposed(g.a), transposed(g.bias), transposed(g.gate), g.relu};
  if (g.k >= 2 * LANES && g.n <= 4 && g.a.column == 1) return multiply_narrow(given);
  if (g.k >= 2 * LANES && g.m <= 4 && g.b.row == 1) return multiply_narrow(swapped);
  const Product& p = g.n < LANES && g.m > g.n && g.a.row == 1 ? swapped : given;
#ifdef _OPENMP
  if (threads > 1 && p.m * p.n * p.k >= PARALLEL_WORK) {
    THREADS {
      const FlushDenormals flush;
      const i64 me = omp_get_thread_num(), all = omp_get_num_threads();
      const bool by_rows = p.m >= p.n;
      const i64 unit = by_rows ? TILE_ROWS : TILE_COLUMNS, size = by_rows ? p.m : p.n, units = (size + unit - 1) / unit;
      const i64 begin = (units * me + all - 1) / all * unit, end = least((units * (me + 1) + all - 1) / all * unit, size);
      if (by_rows) multiply_part(p, begin, end, 0, p.n);
      else multiply_part(p, 0, p.m, begin, end);
    }
    return;
  }
#endif
  multiply_part(p, 0, p.m, 0, p.n);
}
