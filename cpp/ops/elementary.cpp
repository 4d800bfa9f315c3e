// Roots, exponentials and trigonometry. Their scalar formulas are in formulas.inc.
#include <numbers>

#include "ops/ops.h"

namespace wb::ops {
namespace {

// 1 - x², in factors that do not cancel near ±1.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

// √(x² + 1), without overflow where it can be had.
Tensor root_of_square_plus_one(const Tensor& x) {
  return is_complex(x.dtype()) ? sqrt(square(x) + 1) : hypot(x, constant(1, x.dtype()));
}

Tensor is_infinite(const Tensor& x) { return abs(x) == INFINITY; }

// a / (a² + b²), and 0 at the origin and at infinity.
Tensor over_squared_radius(const Tensor& a, const Tensor& b) {
  const Tensor radius = or_one(hypot(a, b));
  return zero_where(is_infinite(a), a) / radius / radius;
}

// a / √(a² + b²), and 0 at the origin. Two infinities lie on a diagonal, as they do for `atan2`.
Tensor over_radius(const Tensor& a, const Tensor& b, const Tensor& radius) {
  const Tensor is_far = is_infinite(a), limit = sign(a);
  return where(is_far, where(is_infinite(b), limit * (std::numbers::sqrt2 / 2), limit),
               zero_where(is_far, a) / or_one(radius));
}

// eᵃ / (eᵃ + eᵇ). Equal infinities tie.
Tensor share_of_exponentials(const Tensor& a, const Tensor& b) {
  const Tensor gap = a - b;
  return sigmoid(zero_where(logical_and(a == b, isnan(gap)), gap));
}

// A function of its own, since 1 - tanh(x)² rounds to zero long before the slope is that small.
const Op& tanh_slope = function(
    "tanh_slope", "1 / cosh(x)²", "The derivative of `tanh`.",
    [](Seed g, X x, Output y) { return g * y * tanh(x) * -2; }, Domain::floating, Home::internal);

}  // namespace

const Op& sqrt =
    function("sqrt", "√x", "The square root of each element. The slope at 0 is infinite.",
             [](Seed g, Output y) { return g / (y + y); });

const Op& exp =
    function("exp", "eˣ", "e raised to each element.", [](Seed g, Output y) { return g * y; });

const Op& expm1 = function("expm1", "eˣ - 1", "`exp(x) - 1`, precise near zero.",
                           [](Seed g, X x) { return g * exp(x); });

const Op& log = function("log", "ln x", "The natural logarithm of each element.",
                         [](Seed g, X x) { return g / x; });

const Op& log1p = function("log1p", "ln(1 + x)", "`log(1 + x)`, precise near zero.",
                           [](Seed g, X x) { return g / (1 + x); });

const Op& log2 = function("log2", "log₂ x", "The logarithm to base 2.",
                          [](Seed g, X x) { return g * std::numbers::log2e / x; });

const Op& log10 = function("log10", "log₁₀ x", "The logarithm to base 10.",
                           [](Seed g, X x) { return g * std::numbers::log10e / x; });

const Op& sin = function("sin", "sin x", "The sine of angles in radians.",
                         [](Seed g, X x) { return g * cos(x); });

const Op& cos = function("cos", "cos x", "The cosine of angles in radians.",
                         [](Seed g, X x) { return -(g * sin(x)); });

const Op& tan = function("tan", "sin x / cos x", "The tangent of angles in radians.",
                         [](Seed g, Output y) { return g * (1 + square(y)); });

const Op& asin = function("asin", "sin⁻¹ x", "The inverse sine, from -π/2 to π/2.",
                          [](Seed g, X x) { return g / sqrt(one_minus_square(x)); });

const Op& acos = function("acos", "cos⁻¹ x", "The inverse cosine, from 0 to π.",
                          [](Seed g, X x) { return -(g / sqrt(one_minus_square(x))); });

const Op& atan = function("atan", "tan⁻¹ x", "The inverse tangent, from -π/2 to π/2.",
                          [](Seed g, X x) { return g / (1 + square(widened(x))); });

const Op& sinh = function("sinh", "(eˣ - e⁻ˣ) / 2", "The hyperbolic sine of each element.",
                          [](Seed g, X x) { return g * cosh(widened(x)); });

const Op& cosh = function("cosh", "(eˣ + e⁻ˣ) / 2", "The hyperbolic cosine of each element.",
                          [](Seed g, X x) { return g * sinh(widened(x)); });

const Op& tanh =
    function("tanh", "(eˣ - e⁻ˣ) / (eˣ + e⁻ˣ)", "The hyperbolic tangent of each element.",
             [](Seed g, X x) { return g * tanh_slope(x); });

const Op& asinh = function("asinh", "ln(x + √(x² + 1))", "The inverse hyperbolic sine.",
                           [](Seed g, X x) { return g / root_of_square_plus_one(x); });

const Op& acosh = function("acosh", "ln(x + √(x² - 1))", "The inverse hyperbolic cosine.",
                           [](Seed g, X x) { return g / (sqrt(x - 1) * sqrt(x + 1)); });

const Op& atanh = function("atanh", "½ ln((1 + x) / (1 - x))", "The inverse hyperbolic tangent.",
                           [](Seed g, X x) { return g / one_minus_square(widened(x)); });

const Op& erf = function(
    "erf", "2/√π ∫₀ˣ exp(-t²) dt", "The error function.",
    [](Seed g, X x) { return g * (exp(-square(x)) * (2 * std::numbers::inv_sqrtpi)); },
    Domain::real_floating);

const Op& atan2 = function_of_two(
    "atan2", "arg(x2 + i·x1)",
    "The angle of the point (x2, x1), from -π to π. The slope at the origin is 0.",
    [](Seed g, X x, Y y) { return g * over_squared_radius(y, x); },
    [](Seed g, X x, Y y) { return -(g * over_squared_radius(x, y)); });

const Op& hypot = function_of_two(
    "hypot", "√(x1² + x2²)",
    "The distance from the origin, without overflow. The slope there is 0.",
    [](Seed g, X x, Y y, Output radius) { return g * over_radius(x, y, radius); },
    [](Seed g, X x, Y y, Output radius) { return g * over_radius(y, x, radius); });

const Op& logaddexp = function_of_two(
    "logaddexp", "ln(exp x1 + exp x2)", "The logarithm of a sum of exponentials, without overflow.",
    [](Seed g, X x, Y y) { return g * share_of_exponentials(x, y); },
    [](Seed g, X x, Y y) { return g * share_of_exponentials(y, x); });

}  // namespace wb::ops
