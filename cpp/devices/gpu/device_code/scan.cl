// A running total. A thread takes a chunk, and starts from the total of the chunks before it.

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, GLOBAL const T* totals,
           int64 totals_at, int64 count, int64 length, int64 inner, int64 chunks) {
  if (ITEM >= count) return;
  const int64 part = ITEM / inner, start = part % chunks * CHUNK;
  const int64 line = part / chunks * length * inner + ITEM % inner;
  T total = start == 0 ? START : totals[totals_at + ITEM - inner];
  for (int64 i = start; i < start + CHUNK && i < length; ++i) {
    const T a = total, b = load_X(x[x_at + line + i * inner]);
    total = i == 0 ? b : COMBINE;
    out[out_at + line + i * inner] = store_X((X_t)total);
  }
}
