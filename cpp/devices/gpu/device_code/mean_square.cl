// The mean square or its root, from the one of the totals of sum_squares.cl that is in range.

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const T* totals, int64 totals_at, int64 results,
           T count, T eps) {
  if (ITEM >= results) return;
  totals += totals_at + ITEM;
  const T plain = totals[0] / count + eps;
  T result = TAKES_ROOT ? sqrt(plain) : plain;
  if (isinf(plain) || (TAKES_ROOT && plain < MIN_PRECISE)) {
    const T scale = plain > 1 ? SCALE : 1 / SCALE;
    const T scaled = totals[plain > 1 ? results : 2 * results] / count;
    result = TAKES_ROOT ? hypot(sqrt(scaled) * scale, sqrt(eps)) : scaled * scale * scale;
  }
  out[out_at + ITEM] = store_X((X_t)result);
}
