// Each element has one thread that may write to it, and that takes the indices in order. So
// repeated indices give the same result on every run, which atomics would not.

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* values, int64 values_at,
           GLOBAL const int64* rows, int64 rows_at, int64 picks, int64 width, int64 owners) {
  const int64 owner = ITEM / width, column = ITEM % width;
  for (int64 i = 0; i < picks && owner < owners; ++i) {
    const int64 row = rows[i];
    if ((row & (owners - 1)) != owner) continue;
    out[row * width + column] ASSIGN values[values_at + i * width + column];
  }
}
