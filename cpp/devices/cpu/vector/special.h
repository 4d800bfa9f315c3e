// The CPU's own error function and log1p. See math.h for the rules that this code keeps.
#pragma once

#include "devices/cpu/vector/math.h"

namespace wb::cpu {
namespace {

// Both are fitted for the least relative error: erf(x) / x in x² up to 1, and erfc(x) · exp(x²) / t
// in t = 1 / (1 + 0.4 x) for x up to 10.2, past which erfc underflows.
constexpr double erf_coefficient(int k) {
  constexpr double kFit[] = {1.12837917,    -0.376126258,    0.112835851,   -0.0268538119,
                             0.00518832767, -0.000801019351, 7.85386097e-05};
  return kFit[k];
}
constexpr double erfc_coefficient(int k) {
  constexpr double kFit[] = {0.225636954,  0.226397046,  0.202213742,  0.192128545, 0.0827012962,
                             0.0837357951, 0.0876545006, -0.142080411, 0.0416125956};
  return kFit[k];
}

// erfc(x) · exp(x²), for x ≥ 0.
WB_INLINE float scaled_erfc(float x) {
  const float t = 1 / mul_add(0.4f, x, 1.0f);
  return t * polynomial<0, 8, erfc_coefficient>(t);
}

template <Real T>
WB_INLINE T erf(T x) {
  if constexpr (std::same_as<T, float>) {
    const T near = x * polynomial<0, 6, erf_coefficient>(x * x);
    const T far = copysign(1 - exp(-x * x) * scaled_erfc(fabs(x)), x);
    return fabs(x) < 1 ? near : far;
  } else {
    return __builtin_erf(x);
  }
}

// Φ(x), which keeps its precision far into the lower tail.
template <Real T>
WB_INLINE T normal_cdf(T x) {
  constexpr T kRootHalf = T(0.7071067811865476);
  if constexpr (std::same_as<T, float>) {
    const T tail = T(0.5) * exp(T(-0.5) * x * x) * scaled_erfc(fabs(x) * kRootHalf);
    return x > 0 ? 1 - tail : tail;
  } else {
    return __builtin_erfc(-x * kRootHalf) / 2;
  }
}

// The second term restores what rounding 1 + x lost.
template <Real T>
WB_INLINE T log1p(T x) {
  const T sum = 1 + x, plain = log(sum);
  const T corrected = plain + (x - (sum - 1)) / sum;
  return x == 0 ? x : (((sum > 0) & (sum < kInfinity<T>)) ? corrected : plain);
}

}  // namespace
}  // namespace wb::cpu
