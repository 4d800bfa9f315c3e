// Each element is computed from its position, so rounding errors do not add up.

KERNEL run(GLOBAL X* out, int64 out_at, int64 count, X start, X step) {
  if (ITEM >= count) return;
  const volatile X reach = ITEM * step;  // Rounded by itself, as it is on the CPU.
  out[ITEM] = start + reach;
}
