// A group makes a 32 x 32 tile of the result, four elements to a thread. Each step's products are
// summed by themselves first, which keeps the rounding error of a long sum down.

typedef struct {
  int64 batch, row, column;
} Strides;

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* a, int64 a_at, GLOBAL const X* b,
           int64 b_at, const Strides in_a, const Strides in_b, int64 m, int64 n, int64 k) {
  SHARED X_t left[32][33], right[32][33];
  const int64 across = (n + 31) / 32, down = (m + 31) / 32, batch = GROUP / across / down;
  const int64 top = GROUP / across % down * 32, column = GROUP % across * 32 + THREAD % 32;
  const int x = THREAD % 32, y = THREAD / 32;
  a += a_at + batch * in_a.batch, b += b_at + batch * in_b.batch;
  X_t totals[4] = {0, 0, 0, 0};
  for (int64 start = 0; start < k; start += 32) {
    for (int i = y; i < 32; i += 8) {
      const bool has_left = top + i < m && start + x < k, has_right = start + i < k && column < n;
      left[i][x] = has_left ? load_X(a[(top + i) * in_a.row + (start + x) * in_a.column]) : 0;
      right[i][x] = has_right ? load_X(b[(start + i) * in_b.row + column * in_b.column]) : 0;
    }
    BARRIER();
    X_t sums[4] = {0, 0, 0, 0};
    for (int j = 0; j < 32; ++j) {
      for (int i = 0; i < 4; ++i) sums[i] += left[y + 8 * i][j] * right[j][x];
    }
    for (int i = 0; i < 4; ++i) totals[i] += sums[i];
    BARRIER();
  }
  for (int i = 0; i < 4; ++i) {
    const int64 row = top + y + 8 * i;
    if (row < m && column < n) out[(batch * m + row) * n + column] = store_X(totals[i]);
  }
}
