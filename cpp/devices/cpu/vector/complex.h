// The formulas' functions on complex numbers, where the standard library has none or a rough one.
// Only the baseline builds complex loops, so this may call that library.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>

#include "devices/cpu/vector/math.h"

namespace wb::cpu {
namespace {

template <Complex Z>
Z divide(Z x, Z y) {
  return x / y;
}

// Small whole powers by multiplication, which is exact where exp(y · log x) is not.
template <Complex Z>
Z power(Z x, Z y) {
  const auto n = y.real();
  if (y.imag() == 0 && n == std::floor(n) && std::abs(n) <= 64) {
    Z result = 1;
    for (int left = static_cast<int>(std::abs(n)); left > 0; left /= 2, x *= x) {
      if (left % 2 == 1) result *= x;
    }
    return n < 0 ? Z(1) / result : result;
  }
  return x == Z(0) && n > 0 ? Z(0) : std::pow(x, y);
}

template <Complex Z>
Z sign(Z x) {
  if (std::isnan(x.real()) || std::isnan(x.imag())) return {NAN, NAN};
  return x == Z(0) ? Z(0) : x / std::abs(x);
}

template <Complex Z>
Z rint(Z x) {
  return {std::rint(x.real()), std::rint(x.imag())};
}

template <Complex Z>
Z expm1(Z x) {
  const auto a = x.real(), b = x.imag(), half_sine = std::sin(b / 2);
  if (x == Z(0)) return {0, b};
  if (!(std::abs(x) < 1)) return std::exp(x) - decltype(a){1};
  return {std::expm1(a) * std::cos(b) - 2 * half_sine * half_sine, std::exp(a) * std::sin(b)};
}

template <Complex Z>
Z log1p(Z x) {
  const auto a = x.real(), b = x.imag();
  if (!(std::abs(x) < 0.5)) return std::log(Z(1 + a, b));
  return {std::log1p(a * (2 + a) + b * b) / 2, std::atan2(b, 1 + a)};
}

template <Complex Z>
Z log2(Z x) {
  return std::log(x) / std::numbers::ln2_v<typename Z::value_type>;
}

// At an infinite real part the Array API asks for an imaginary part of zero with the sign of x's.
template <Complex Z>
Z hyperbolic_tangent(Z x) {
  const Z result = std::tanh(x);
  if (!std::isinf(x.real()) || !std::isfinite(x.imag())) return result;
  return {result.real(), std::copysign(result.imag(), x.imag())};
}

template <Complex Z>
Z tanh_slope(Z x) {
  const Z secant = Z(1) / std::cosh(x);
  return secant * secant;
}

template <Complex Z>
bool is_infinite(Z x) {
  return std::isinf(x.real()) || std::isinf(x.imag());
}

#ifdef WB_ALL_DTYPES
template <Real T>
std::complex<T> make_complex(T real, T imag) {
  return {real, imag};
}
#else
void make_complex() = delete;
#endif

}  // namespace
}  // namespace wb::cpu
