// Loops that combine many elements. Like math.h, this is compiled once per instruction set.
//
// The order of combining is the same for every vector width, so sums have the same bits on all.
#pragma once

#include "devices/cpu/loops.h"
#include "devices/cpu/vector/functions.h"

namespace wb::cpu {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

struct Sum {
  template <class T>
  using Total = Widened<T>;
  template <class T>
  static constexpr T kStart = 0;
  WB_INLINE static auto combine(auto a, auto b) -> decltype(a) { return a + b; }
};

struct Product {
  template <class T>
  using Total = Widened<T>;
  template <class T>
  static constexpr T kStart = 1;
  WB_INLINE static auto combine(auto a, auto b) -> decltype(a) { return a * b; }
};

// Whether a few elements may be combined in their own type on their way to the total. Two factors
// can overflow a float though the product of all does not.
template <class R, class T>
constexpr bool kCombinesUnwidened = !(std::same_as<R, Product> && std::same_as<T, float>);

struct Max {
  template <class T>
  using Total = T;
  template <class T>
  static constexpr T kStart = kLowest<T>;
  WB_INLINE static auto combine(auto a, auto b) { return maximum(a, b); }
};

struct Min {
  template <class T>
  using Total = T;
  template <class T>
  static constexpr T kStart = kHighest<T>;
  WB_INLINE static auto combine(auto a, auto b) { return minimum(a, b); }
};

struct Identity {
  WB_INLINE auto operator()(auto x) const { return x; }
};

struct Squared {
  WB_INLINE auto operator()(auto x) const { return x * x; }
};

// Combines the upper half of the lanes into the lower half until one is left.
template <class R, int Lanes, class T>
WB_INLINE T fold(T* lanes) {
  if constexpr (Lanes == 1) {
    return lanes[0];
  } else {
    for (int i = 0; i < Lanes / 2; ++i) lanes[i] = R::combine(lanes[i], lanes[i + Lanes / 2]);
    return fold<R, Lanes / 2>(lanes);
  }
}

// Floats go through 128 bytes of independent lanes. A lane takes at most kDepth elements before
// it is emptied into the wider total, which bounds the rounding error whatever the length.
// `term` maps an element, or a vector of them, first. `upcoming` is fetched meanwhile, so that
// memory is not idle while a row that is in the cache is worked on.
template <class R, class T, class Term = Identity>
WB_INLINE T reduce_row(const T* x, int64_t length, Term term = {}, const T* upcoming = nullptr) {
  using Total = typename R::template Total<T>;
  Total total = R::template kStart<Total>;
  int64_t i = 0;
  if constexpr (Real<T> && kCombinesUnwidened<R, T>) {
    typedef T Vector __attribute__((vector_size(kVectorBytes)));
    constexpr int kVectors = 128 / kVectorBytes, kLanes = 128 / sizeof(T), kDepth = 16;
    constexpr int kWidth = kLanes / kVectors;
    const auto load = [&](int v) {
      Vector loaded;
      const int64_t at = i + v * kWidth;
      __builtin_memcpy(&loaded, x + at, kVectorBytes);
      if (upcoming && v * kVectorBytes % 64 == 0) __builtin_prefetch(upcoming + at);
      return term(loaded);
    };
    while (length - i >= kLanes) {
      Vector lanes[kVectors];
      for (int v = 0; v < kVectors; ++v) lanes[v] = load(v);
      i += kLanes;
      for (int depth = 1; depth < kDepth && length - i >= kLanes; ++depth, i += kLanes) {
        for (int v = 0; v < kVectors; ++v) lanes[v] = R::combine(lanes[v], load(v));
      }
      if (i < length && length - i < kLanes) {
        // The last lanes end with the row, and those that it has already given are left out.
        const T given = kLanes - (length - i);
        i = length - kLanes;
        for (int v = 0; v < kVectors; ++v) {
          Vector lane;
          for (int k = 0; k < kWidth; ++k) lane[k] = v * kWidth + k;
          lanes[v] = lane < given ? lanes[v] : R::combine(lanes[v], load(v));
        }
        i = length;
      }
      const auto folded = fold<R, kVectors>(lanes);
      T scalars[kWidth];
      __builtin_memcpy(scalars, &folded, sizeof(scalars));
      total = R::combine(total, Total{fold<R, kWidth>(scalars)});
    }
  }
  // A short row, or one of another dtype, in runs, which does the same for complex numbers.
  constexpr int64_t kRun = 128;
  while (i < length) {
    const int64_t end = length - i < kRun ? length : i + kRun;
    Total run{term(x[i++])};
    for (; i < end; ++i) run = R::combine(run, Total{term(x[i])});
    total = R::combine(total, run);
  }
  return static_cast<T>(total);
}

template <class R, class T, class Term>
void reduce_rows(const void* x, int64_t rows, int64_t length, void* out) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* line = static_cast<const T*>(x) + row * length;
    static_cast<T*>(out)[row] = reduce_row<R>(line, length, Term());
  }
}

// Takes eight rows at a time, so the wide totals are touched an eighth as often.
template <class R, class T, class Term>
void reduce_columns(const void* matrix, int64_t rows, int64_t stride, int64_t width, void* out) {
  using Total = typename R::template Total<T>;
  const Term term{};
  Total totals[kColumnTile];
  for (int64_t j = 0; j < width; ++j) totals[j] = R::template kStart<Total>;
  const T* x = static_cast<const T*>(matrix);
  for (; kCombinesUnwidened<R, T> && rows >= 8; rows -= 8, x += 8 * stride) {
    for (int64_t j = 0; j < width; ++j) {
      const auto pair = [&](int row) {
        return R::combine(term(x[row * stride + j]), term(x[(row + 1) * stride + j]));
      };
      const T eight = R::combine(R::combine(pair(0), pair(2)), R::combine(pair(4), pair(6)));
      totals[j] = R::combine(totals[j], Total{eight});
    }
  }
  for (; rows > 0; --rows, x += stride) {
    for (int64_t j = 0; j < width; ++j) totals[j] = R::combine(totals[j], Total{term(x[j])});
  }
  for (int64_t j = 0; j < width; ++j) static_cast<T*>(out)[j] = static_cast<T>(totals[j]);
}

// Short rows are taken in blocks, so that the exponentials still fill whole vectors.
template <bool Logarithm, Real T>
void softmax_rows(const void* matrix, int64_t rows, int64_t length, void* result) {
  constexpr int64_t kBlockElements = 1024;
  const int64_t block = length < kBlockElements ? kBlockElements / length : 1;
  T largest[kBlockElements];
  for (int64_t first = 0; first < rows; first += block) {
    const int64_t height = rows - first < block ? rows - first : block;
    const T* __restrict x = static_cast<const T*>(matrix) + first * length;
    T* __restrict out = static_cast<T*>(result) + first * length;
    for (int64_t row = 0, i = 0; row < height; ++row) {
      largest[row] = reduce_row<Max>(x + i, length, {}, out + i);
      for (const int64_t end = i + length; i < end; ++i) out[i] = x[i] - largest[row];
    }
    for (int64_t i = 0; i < height * length; ++i) out[i] = exp(out[i]);
    for (int64_t row = 0, i = 0; row < height; ++row) {
      const T total = reduce_row<Sum>(out + i, length, {}, x + height * length + i);
      const T scale = Logarithm ? log(total) : 1 / total;
      for (const int64_t end = i + length; i < end; ++i) {
        out[i] = Logarithm ? (x[i] - largest[row]) - scale : out[i] * scale;
      }
    }
  }
}

template <Real T>
struct Moments {
  T mean, rest, variance;  // `rest` is what rounding the mean left over.

  WB_INLINE auto centred(auto v) const { return v - mean - rest; }
};

// Of `term` of each element. Centring before squaring loses nothing to a large mean.
template <Real T>
WB_INLINE Moments<T> moments_of(const T* x, int64_t length, auto term, const T* out) {
  Moments<T> row{reduce_row<Sum>(x, length, term) / length, 0, 0};
  row.rest = reduce_row<Sum>(x, length, [=](auto v) { return term(v) - row.mean; }, out) / length;
  const auto square = [=](auto v) { return row.centred(term(v)) * row.centred(term(v)); };
  row.variance = reduce_row<Sum>(x, length, square, x + length) / length;
  return row;
}

// For a row whose squares leave the range of T. A power of two brings them back exactly.
template <Real T>
T standardize_extreme_row(const T* x, int64_t length, T eps, bool overflows, T* out) {
  constexpr T kScale = T(sizeof(T) == 4 ? 0x1p80 : 0x1p640);
  const T factor = overflows ? 1 / kScale : kScale;
  const Moments<T> row = moments_of(x, length, [=](auto v) { return v * factor; }, out);
  const T scale = 1 / hypot(sqrt(row.variance) / factor, sqrt(eps));
  for (int64_t i = 0; i < length; ++i) out[i] = row.centred(x[i] * factor) * scale / factor;
  return scale;
}

template <Real T>
void standardize_rows(const void* matrix, int64_t rows, int64_t length, double eps, void* result,
                      void* scales) {
  constexpr T kMinPrecise = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
  for (int64_t index = 0; index < rows; ++index) {
    const T* __restrict x = static_cast<const T*>(matrix) + index * length;
    T* __restrict out = static_cast<T*>(result) + index * length;
    T& reported = static_cast<T*>(scales)[index];
    const Moments<T> row = moments_of(x, length, Identity(), out);
    const T spread = row.variance + static_cast<T>(eps);
    const bool overflows = !(spread < kInfinity<T>);
    if (overflows || (spread < kMinPrecise && fabs(row.mean) < 1)) [[unlikely]] {
      reported = standardize_extreme_row<T>(x, length, eps, overflows, out);
      continue;
    }
    const T scale = 1 / sqrt(spread);
    for (int64_t i = 0; i < length; ++i) out[i] = row.centred(x[i]) * scale;
    reported = scale;
  }
}

}  // namespace
}  // namespace wb::cpu
