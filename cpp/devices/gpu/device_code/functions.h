// What a GPU supplies to core/portable/functions.h. The CPU has polynomials for these, so that its
// loops vectorize. A GPU has its vendor's functions, which use its hardware.

FOR_FLOATS T mul_add(T a, T b, T c) { return a * b + c; }
FOR_FLOATS T power(T x, T y) { return pow(x, y); }
FOR_FLOATS T hyperbolic_tangent(T x) { return tanh(x); }
FOR_FLOATS T normal_cdf(T x) { return erfc(x * EXACT(-0.7071067811865476)) / 2; }

#include "core/portable/functions.h"
