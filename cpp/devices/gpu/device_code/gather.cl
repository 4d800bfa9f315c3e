// Reads the rows that pick_rows.cl found.

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, GLOBAL const int64* rows,
           int64 rows_at, int64 count, int64 width) {
  if (ITEM < count) out[ITEM] = x[x_at + rows[ITEM / width] * width + ITEM % width];
}
