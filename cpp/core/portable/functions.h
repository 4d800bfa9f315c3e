// The functions that ops/formulas.inc is written in, beyond C's own. The first word of each says
// which types T it is built for.
//
// A device supplies C's functions, those in which it differs (`mul_add`, `power` of floats,
// `hyperbolic_tangent` and `normal_cdf`), and these macros:
//
//   LOWEST, HIGHEST   The ends of T's range, which for a float are the infinities.
//   LARGEST           The largest finite float.
//   EXACT(literal)    In the precision of T. A GPU without doubles refuses their literals.
//   WRAPPING(x)       An integer whose arithmetic wraps around.

FOR_ALL T maximum(T x, T y) { return x != x ? x : x > y ? x : y; }
FOR_ALL T minimum(T x, T y) { return x != x ? x : x < y ? x : y; }
// Adding turns -0 into 0.
FOR_ALL T sign(T x) { return x > T(0) ? T(1) : x < T(0) ? T(-1) : T(x + 0); }
FOR_ALL T real(T x) { return x; }
FOR_ALL T conj(T x) { return x; }
FOR_ALL T imag(T x) { return (void)x, 0; }

FOR_FLOATS T abs(T x) { return fabs(x); }
FOR_FLOATS T divide(T x, T y) { return x / y; }
FOR_FLOATS bool is_infinite(T x) { return fabs(x) == HIGHEST; }

FOR_FLOATS T remainder(T x, T y) {
  const T rest = fmod(x, y);
  if (rest == 0) return copysign(T(0), y);
  return (rest < 0) != (y < 0) ? rest + y : rest;
}

// Through the exact remainder: floor(1 / 0.1) is 10, but 0.1 is a little over a tenth.
FOR_FLOATS T floor_divide(T x, T y) {
  const T rest = fmod(x, y);
  if (rest != rest || fabs(y) == HIGHEST) return x / y;
  const T quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0));
  const T whole = floor(quotient);
  return quotient == 0 ? copysign(T(0), x / y) : whole + (quotient - whole > T(0.5f));
}

FOR_FLOATS T logistic(T x) {
  const T small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

FOR_FLOATS T logistic_slope(T x) {
  const T small = exp(-fabs(x));
  return small / mul_add(small, small + 2, T(1));
}

FOR_FLOATS T tanh_slope(T x) { return 4 * logistic_slope(2 * x); }
FOR_FLOATS T softplus(T x) { return (x > 0 ? x : 0) + log1p(exp(-fabs(x))); }

// A factor that gives 0, not NaN, when it meets a zero.
FOR_FLOATS T above_minus_infinity(T x) { return x < -LARGEST ? -LARGEST : x; }

FOR_FLOATS T gelu_slope(T x) {
  const T density = EXACT(0.3989422804014327) * exp(T(-0.5f) * x * x);
  return normal_cdf(x) + (density == 0 ? 0 : x * density);
}

FOR_INTEGERS_AND_BOOL T floor(T x) { return x; }
FOR_INTEGERS_AND_BOOL T ceil(T x) { return x; }
FOR_INTEGERS_AND_BOOL T trunc(T x) { return x; }
FOR_INTEGERS_AND_BOOL T rint(T x) { return x; }
FOR_INTEGERS_AND_BOOL bool is_infinite(T x) { return (void)x, false; }
// The ends of the range differ in every bit that counts, and of a bool only one does.
FOR_INTEGERS_AND_BOOL T invert(T x) { return x ^ (LOWEST ^ HIGHEST); }

FOR_INTEGERS T abs(T x) { return x < 0 ? -WRAPPING(x) : x; }
FOR_INTEGERS bool is_minus_one(T x) { return LOWEST < 0 && x == T(-1); }

// Integer division by 0, and of the lowest integer by -1, would raise a signal.
FOR_INTEGERS T remainder(T x, T y) {
  if (y == 0 || is_minus_one(y)) return 0;
  const T rest = x % y;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

FOR_INTEGERS T floor_divide(T x, T y) {
  if (y == 0 || is_minus_one(y)) return WRAPPING(x) * y;
  return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

FOR_INTEGERS T power(T x, T y) {
  if (y < 0) return x == 1 || is_minus_one(x) ? (y % 2 == 0 ? 1 : x) : 0;
  T result = 1;
  for (; y > 0; y /= 2, x *= WRAPPING(x)) result *= WRAPPING(y % 2 == 1 ? x : 1);
  return result;
}

// C leaves a shift by the width or more undefined.
FOR_INTEGERS bool is_shiftable(T count) { return count >= 0 && count < T(8 * sizeof(T)); }
FOR_INTEGERS T shift_left(T x, T count) { return is_shiftable(count) ? WRAPPING(x) << count : 0; }
FOR_INTEGERS T shift_right(T x, T count) {
  return is_shiftable(count) ? x >> count : x < 0 ? T(-1) : T(0);
}
