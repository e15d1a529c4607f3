// What generated code and multiply.cpp share. It includes no system header: reading them slows every compile.
#pragma once

typedef long long i64;

#define PRAGMA(text) _Pragma(#text)
#define SIMD PRAGMA(omp simd)
#define THREADS PRAGMA(omp parallel num_threads(threads))
#define SHARED PRAGMA(omp for schedule(static) nowait)
#define SHARED_SIMD PRAGMA(omp for simd schedule(simd : static) nowait)
#define INLINE static inline __attribute__((always_inline))

struct Matrix {
  float* data;
  i64 row, column;  // strides
};

// out[m, n] = a[m, k] b[k, n] + bias; then a ReLU if asked, and 0 wherever gate, laid out like out, is not positive.
struct Product {
  i64 m, n, k;
  Matrix out, a, b, bias, gate;
  i64 relu;
};

// An input of [images, planes, height, width, depth], where the channels are the planes or the depth, and an output of
// [images, out_height, out_width, filters]. The tasks: 0 is the output, 1 the gradients of `weights` and `bias`, and 2
// that of `input`.
struct Convolution {
  i64 task, images, image_stride, planes, height, width, depth;
  i64 filters, kernel_height, kernel_width, stride_y, stride_x, out_height, out_width;
  i64 weight_strides[4], input_is_bytes, relu;
  double scale;  // of the input
  void* input;
  float *weights, *bias, *output, *gate;
};

// Filled by program.py as an array of 64-bit words.
struct Frame {
  i64 repeats, threads;
  void (*multiply)(const Product&, int threads);
  void (*convolve)(const Convolution&, decltype(multiply), int threads);
  const double* numbers;
  char* scratch;
  struct {
    char* start;
    i64 advance;  // bytes for each repeat
  } buffers[];
};

INLINE char* at(const Frame* frame, int buffer, i64 repeat) {
  return frame->buffers[buffer].start + repeat * frame->buffers[buffer].advance;
}

// Adam's moments for a dead unit decay into denormal numbers, which some CPUs handle a hundred times more slowly.
struct FlushDenormals {
#ifdef __SSE2__
  const unsigned before = __builtin_ia32_stmxcsr();
  FlushDenormals() { __builtin_ia32_ldmxcsr(before | 0x8040); }
  ~FlushDenormals() { __builtin_ia32_ldmxcsr(before); }
#else
  FlushDenormals() {}
#endif
};

template <class To, class From>
INLINE To bits_as(From value) {
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
}

struct bf16 {
  unsigned short bits;
  bf16(float value) {  // to the nearest, and to even in a tie
    const unsigned word = bits_as<unsigned>(value);
    bits = value != value ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
  operator float() const { return bits_as<float>(unsigned(bits) << 16); }
};

// As in PyTorch, NaN wins.
template <class T>
INLINE T lesser(T a, T b) { return (a < b) | (a != a) ? a : b; }
template <class T>
INLINE T greater(T a, T b) { return (a > b) | (a != a) ? a : b; }

INLINE float root(float x) { return __builtin_sqrtf(x); }
INLINE double root(double x) { return __builtin_sqrt(x); }
INLINE float power(float x, float y) { return __builtin_powf(x, y); }
INLINE double power(double x, double y) { return __builtin_pow(x, y); }
INLINE float logarithm(float x) { return __builtin_logf(x); }
INLINE double logarithm(double x) { return __builtin_log(x); }
INLINE double exponential(double x) { return __builtin_exp(x); }
INLINE double cosine(double x) { return __builtin_cos(x); }
INLINE double hyperbolic_tangent(double x) { return __builtin_tanh(x); }

// The C library's exp and tanh take one number at a time. These have no branches, so a loop of them is vectorised.
// With x = n ln 2 + r and |r| ≤ ln 2 / 2, this gives eʳ − 1 by its Taylor series, whose next term is below 1e-8.
INLINE float reduced_expm1(float x, int& n) {
  const float shifted = x * 1.44269504f + 12582912.f;  // adding 1.5 × 2²³ rounds to a whole number
  n = bits_as<int>(shifted) - 0x4b400000;
  const float whole = shifted - 12582912.f;
  const float r = x - whole * 0.693145752f - whole * 1.42860682e-6f;  // ln 2 in two parts, the first exact
  const float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
  return r + r * r * (0.5f + r * (1 / 6.f + r * tail));
}

INLINE float two_to(int n) { return bits_as<float>(unsigned(n + 127) << 23); }

INLINE float exponential(float x) {
  int n;
  const float fraction = reduced_expm1(x < -105.f ? -105.f : x > 89.f ? 89.f : x, n);
  return (1 + fraction) * two_to(n >> 1) * two_to(n - (n >> 1));  // in halves, which reach 0 and infinity
}

// tanh x = (e²ˣ − 1) / (e²ˣ + 1), with the numerator kept accurate near 0.
INLINE float hyperbolic_tangent(float x) {
  int n;
  const float size = __builtin_fabsf(x), fraction = reduced_expm1(size > 10.f ? 20.f : 2 * size, n);
  const float numerator = two_to(n) * fraction + (two_to(n) - 1);
  return __builtin_copysignf(numerator / (numerator + 2), x);
}

// With x = 2π (n + t) and |t| ≤ 1/2, cos x = sin(2π (1/4 − |t|)), by its Taylor series, whose next term is below 1e-9.
INLINE float cosine(float x) {
  const double turns = x * 0.15915494309189535, t = turns - ((turns + 6755399441055744.) - 6755399441055744.);
  const float r = (0.25 - __builtin_fabs(t)) * 6.283185307179586, s = r * r;
  const float tail = 1 / 362880.f + s * (-1 / 39916800.f + s * (1 / 6227020800.f));
  return r + r * s * (-1 / 6.f + s * (1 / 120.f + s * (-1 / 5040.f + s * tail)));
}

// Reductions over `length` elements that lie `stride` apart. Sums run in lanes, in an order fixed by the length.
template <class T, i64 length, i64 stride, bool squared = false, class From>
INLINE T total(const From* x) {
  constexpr i64 lanes = length < 32 ? 1 : 32, whole = length / lanes * lanes;
  T sums[lanes] = {}, sum = 0;
  for (i64 i = 0; i < whole; i += lanes) {
    SIMD for (i64 lane = 0; lane < lanes; ++lane) {
      const T value = x[(i + lane) * stride];
      sums[lane] += squared ? value * value : value;
    }
  }
  for (i64 i = whole; i < length; ++i) {
    const T value = x[i * stride];
    sum += squared ? value * value : value;
  }
  for (i64 lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}

template <class T, i64 length, i64 stride, class From>
INLINE T linalg_vector_norm(const From* x) { return root(total<T, length, stride, true>(x)); }

template <class T, i64 length, i64 stride, class From>
INLINE T amax(const From* x) {
  T best = x[0];
  for (i64 i = 1; i < length; ++i) best = greater<T>(best, x[i * stride]);
  return best;
}

template <class T, i64 length, i64 stride, class From>
INLINE T amin(const From* x) {
  T best = x[0];
  for (i64 i = 1; i < length; ++i) best = lesser<T>(best, x[i * stride]);
  return best;
}

template <class T, i64 length, i64 stride, class From>
INLINE i64 argmax(const From* x) {
  i64 best = 0;
  for (i64 i = 1; i < length; ++i) {
    const T value = x[i * stride], top = x[best * stride];
    best = (value > top) | ((value != value) & (top == top)) ? i : best;
  }
  return best;
}

// Compiled code cannot raise, so an index out of range gives NaN, which stops the run at its loss.
template <i64 length, i64 stride, class T>
INLINE T gather(const T* x, i64 index) {
  return 0 <= index && index < length ? x[index * stride] : T(__builtin_nanf(""));
}

template <i64 length, i64 stride, class T>
INLINE void scatter_add(T* x, i64 index, T value) {
  if (0 <= index && index < length) x[index * stride] = x[index * stride] + value;
  else x[0] = __builtin_nanf("");
}
