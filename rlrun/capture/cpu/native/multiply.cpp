// Matrix products at the sizes that RL has, where a BLAS spends as long choosing and packing as multiplying.
// Each element is summed in one order, however many threads run.
#include "dense.h"
#include "narrow.h"
#include "sparse.h"

extern "C" int omp_get_thread_num(), omp_get_num_threads();

constexpr i64 PARALLEL_WORK = 1 << 20;

extern "C" void multiply(const Product& given, int threads) {
  const Product& g = given;
  const Product swapped{g.n, g.m, g.k, transposed(g.out), transposed(g.b), transposed(g.a),
                        transposed(g.bias), transposed(g.gate), g.relu};
  if (g.k >= 2 * LANES && g.n <= 4 && g.a.column == 1) return multiply_narrow(given);
  if (g.k >= 2 * LANES && g.m <= 4 && g.b.row == 1) return multiply_narrow(swapped);
  const Product& p = g.n < LANES && g.m > g.n && g.a.row == 1 ? swapped : given;
  const auto part = is_sparse(p) ? multiply_sparse : multiply_dense;
#ifdef _OPENMP
  if (threads > 1 && p.m * p.n * (p.k + 16) >= PARALLEL_WORK) {  // storing an element costs about 16 multiplications
    THREADS {
      const FlushDenormals flush;
      const i64 me = omp_get_thread_num(), all = omp_get_num_threads();
      const bool by_rows = p.m >= p.n;
      const i64 unit = by_rows ? TILE_ROWS : SPARSE_COLUMNS, size = by_rows ? p.m : p.n;
      const i64 units = (size + unit - 1) / unit;
      const i64 begin = (units * me + all / 2) / all * unit;
      const i64 end = least((units * (me + 1) + all / 2) / all * unit, size);
      by_rows ? part(p, begin, end, 0, p.n) : part(p, 0, p.m, begin, end);
    }
    return;
  }
#endif
  part(p, 0, p.m, 0, p.n);
}
