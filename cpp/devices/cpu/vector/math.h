// The CPU's own elementary functions, as straight-line scalar code that compilers vectorize. A GPU
// has its vendor's, which use its hardware.
//
// This header is compiled once per instruction set. Everything in it has internal linkage and it
// calls no inline function of the standard library: the linker keeps one copy of those, and could
// hand the AVX-512 one to a processor that lacks it.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dtype.h"

#define WB_INLINE [[gnu::always_inline]] inline

namespace wb::cpu {
namespace {

template <Real T>
struct Format;

template <>
struct Format<float> {
  using Bits = uint32_t;
  static constexpr int kExpTerms = 7, kLogTerms = 4;
  // Past these, exp is 0 or infinite and tanh is 1.
  static constexpr float kExpLow = -104, kExpHigh = 89, kTanhHigh = 10;
};

template <>
struct Format<double> {
  using Bits = uint64_t;
  static constexpr int kExpTerms = 13, kLogTerms = 10;
  static constexpr double kExpLow = -746, kExpHigh = 710, kTanhHigh = 20;
};

template <Real T>
using Bits = typename Format<T>::Bits;
template <Real T>
constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
template <Real T>
constexpr Bits<T> kBias = std::numeric_limits<T>::max_exponent - 1;
template <Real T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();
template <Real T>
constexpr T kNaN = std::numeric_limits<T>::quiet_NaN();
template <Real T>
constexpr T kLargest = std::numeric_limits<T>::max();
template <Ordered T>
constexpr T kLowest = Real<T> ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::min();
template <Ordered T>
constexpr T kHighest = Real<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
// Adding this rounds a small number to an integer, which is then found in the low bits.
template <Real T>
constexpr T kRoundingShift = T(1.5) * T(Bits<T>{1} << kMantissa<T>);

// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double kLn2High = 22713.0 / 32768;
constexpr double kLn2Low = 1.428606820309417232121458176568e-6;

template <Real T>
WB_INLINE Bits<T> to_bits(T x) {
  return __builtin_bit_cast(Bits<T>, x);
}
template <Real T>
WB_INLINE T from_bits(Bits<T> bits) {
  return __builtin_bit_cast(T, bits);
}

// Defines `name` for float and double from the compiler's built-in of that name.
#define WB_BUILTIN(name)                                      \
  template <Real T>                                           \
  WB_INLINE T name(T x, auto... rest) {                       \
    if constexpr (std::same_as<T, float>) {                   \
      return __builtin_##name##f(x, static_cast<T>(rest)...); \
    } else {                                                  \
      return __builtin_##name(x, static_cast<T>(rest)...);    \
    }                                                         \
  }
WB_BUILTIN(sqrt)
WB_BUILTIN(fabs)
WB_BUILTIN(copysign)
WB_BUILTIN(floor)
WB_BUILTIN(fmod)
WB_BUILTIN(fma)
WB_BUILTIN(pow)
WB_BUILTIN(ceil)
WB_BUILTIN(trunc)
WB_BUILTIN(rint)
WB_BUILTIN(nextafter)
WB_BUILTIN(expm1)
WB_BUILTIN(log2)
WB_BUILTIN(log10)
WB_BUILTIN(sin)
WB_BUILTIN(cos)
WB_BUILTIN(tan)
WB_BUILTIN(asin)
WB_BUILTIN(acos)
WB_BUILTIN(atan)
WB_BUILTIN(atan2)
WB_BUILTIN(sinh)
WB_BUILTIN(cosh)
WB_BUILTIN(asinh)
WB_BUILTIN(acosh)
WB_BUILTIN(atanh)
WB_BUILTIN(hypot)
#undef WB_BUILTIN

// a·b + c, fused where that is one instruction. Nothing else is fused (-ffp-contract=off), so a
// loop's vector body and its scalar tail round alike.
template <Real T>
WB_INLINE T mul_add(T a, T b, T c) {
#if defined(__FMA__) || defined(__aarch64__)
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

// Σ coefficient(k) · x^(k - First) for k from First to Last, by Horner's rule.
template <int First, int Last, double (*coefficient)(int), Real T>
WB_INLINE T polynomial(T x) {
  constexpr T term = static_cast<T>(coefficient(First));
  if constexpr (First == Last) {
    return term;
  } else {
    return mul_add(polynomial<First + 1, Last, coefficient>(x), x, term);
  }
}

constexpr double exp_coefficient(int k) { return k == 0 ? 1 : exp_coefficient(k - 1) / k; }
constexpr double atanh_coefficient(int k) { return 2.0 / (2 * k + 1); }

// eˣ = 2ⁿ · (1 + excess), where n wraps around when negative.
template <Real T>
struct Exponential {
  Bits<T> n;
  T excess;
};

template <Real T>
WB_INLINE Exponential<T> split_exp(T x) {
  const T shifted = mul_add(x, T(1.4426950408889634), kRoundingShift<T>);
  const T n = shifted - kRoundingShift<T>;
  const T r = mul_add(n, T(-kLn2Low), mul_add(n, T(-kLn2High), x));
  return {to_bits(shifted) - to_bits(kRoundingShift<T>),
          mul_add(polynomial<2, Format<T>::kExpTerms, exp_coefficient>(r), r * r, r)};
}

// The comparisons that clamp are written so that NaN passes through them.
template <Real T>
WB_INLINE T exp(T x) {
  x = x < Format<T>::kExpLow ? Format<T>::kExpLow : x;
  x = x > Format<T>::kExpHigh ? Format<T>::kExpHigh : x;
  const auto [n, excess] = split_exp(x);
  // 2ⁿ in two factors, so that results near overflow and subnormal ones come out right.
  const Bits<T> both = n + 2 * kBias<T>, half = both >> 1;
  return (1 + excess) * from_bits<T>(half << kMantissa<T>) *
         from_bits<T>((both - half) << kMantissa<T>);
}

// From e²ˣ - 1, which keeps its precision near zero.
template <Real T>
WB_INLINE T hyperbolic_tangent(T x) {
  const T size = fabs(x) > Format<T>::kTanhHigh ? Format<T>::kTanhHigh : fabs(x);
  const auto [n, excess] = split_exp(size + size);
  const T scale = from_bits<T>((n + kBias<T>) << kMantissa<T>);
  const T grown = mul_add(scale, excess, scale - 1);
  return copysign(grown / (grown + 2), x);
}

// x = 2ⁿ · (1 + f) with 1 + f in [√½, √2), and ln(1 + f) = 2 atanh(f / (2 + f)).
template <Real T>
WB_INLINE T log(T x) {
  constexpr T kSmallestNormal = std::numeric_limits<T>::min(), kRootHalf = T(0.7071067811865476);
  constexpr Bits<T> kOne = Bits<T>{1} << kMantissa<T>;
  const bool subnormal = x < kSmallestNormal;
  const Bits<T> bits = to_bits(subnormal ? x * T(kOne) : x) + to_bits(T(1)) - to_bits(kRootHalf);
  const T biased =
      from_bits<T>(to_bits(kRoundingShift<T>) + (bits >> kMantissa<T>)) - kRoundingShift<T>;
  const T n = biased - (subnormal ? T(kBias<T> + kMantissa<T>) : T(kBias<T>));
  const T f = from_bits<T>((bits & (kOne - 1)) + to_bits(kRootHalf)) - 1;

  const T s = f / (2 + f), z = s * s;
  const T tail = z * polynomial<1, Format<T>::kLogTerms, atanh_coefficient>(z);
  const T result = mul_add(n, T(kLn2High), f + mul_add(s, tail - f, n * T(kLn2Low)));
  const T special = x == 0 ? -kInfinity<T> : x < 0 ? kNaN<T> : x;
  return ((x > 0) & (x < kInfinity<T>)) ? result : special;
}

// The squares and cubes that formulas are full of. In double, the products lose nothing that a
// float could show, and cannot overflow on the way.
WB_INLINE bool is_small_exponent(float y) { return (y == 1) | (y == 2) | (y == 3) | (y == 4); }
WB_INLINE float small_power(float x, float y) {
  const float second = y >= 2 ? x : 1, third = y >= 3 ? x : 1, fourth = y >= 4 ? x : 1;
  return static_cast<float>((double{x} * second) * (double{third} * fourth));
}

template <Real T>
WB_INLINE T power(T x, T y) {
  if constexpr (std::same_as<T, float>) {
    if (is_small_exponent(y)) return small_power(x, y);
  }
  return pow(x, y);
}

// Steps the bits, since a step in float32 would round back to where it began.
template <Half T>
T nextafter(T x, T toward) {
  const float from = x.widened(), to = toward.widened();
  if (from != from || to != to) return T::from(from + to);
  if (from == to) return toward;
  if (from == 0) return {static_cast<uint16_t>((toward.bits & 0x8000) | 1)};
  return {static_cast<uint16_t>((from < to) == (from > 0) ? x.bits + 1 : x.bits - 1)};
}

}  // namespace
}  // namespace wb::cpu
