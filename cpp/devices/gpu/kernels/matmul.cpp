// Matrix products: the vendor's library where there is one, and otherwise a tiled kernel.
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

constexpr int64_t kTile = 32;

// A group makes a 32 x 32 tile of the result, four elements to a thread. Each step's products are
// summed by themselves first, which keeps the rounding error of a long sum down.
constexpr const char* kMultiply = R"(
typedef struct { int64 batch, row, column; } Strides;

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* a, int64 a_at, GLOBAL const X* b, int64 b_at,
           const Strides in_a, const Strides in_b, int64 m, int64 n, int64 k) {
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
)";

Shape with_axes(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Shape batch_of(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Tensor as_one_batch(const Tensor& x, const Shape& batch) {
  const int64_t rows = x.shape()[x.rank() - 2], columns = x.shape().back();
  return reshaped(strided::broadcast(x, with_axes(batch, rows, columns)),
                  {batch.count(), rows, columns});
}

Product::Operand operand(const Tensor& x) {
  return {buffer_of(x).address(), x.layout().offset, x.strides()[0], x.strides()[1],
          x.strides()[2]};
}

Tensors matmul_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Tensor &a = call.inputs[0], &b = call.inputs[1];
  const Tensor left = a.rank() == 1 ? reshaped(a, {1, a.count()}) : a;
  const Tensor right = b.rank() == 1 ? reshaped(b, {b.count(), 1}) : b;
  return only(reshaped(multiply(left, right), types[0].shape));
}

}  // namespace

Tensor multiply(const Tensor& left, const Tensor& right) {
  GpuDevice& device = gpu_of(left);
  const Shape batch = broadcast(batch_of(left), batch_of(right));
  const int64_t rows = left.shape()[left.rank() - 2], k = left.shape().back(),
                n = right.shape().back();
  const Tensor out = device.allocate({left.dtype(), with_axes(batch, rows, n)});
  if (out.count() == 0) return out;

  // A batch against one matrix is one tall product.
  const bool is_tall = right.rank() == 2;
  const Tensor a =
      is_tall ? reshaped(left, {1, batch.count() * rows, k}) : as_one_batch(left, batch);
  const Tensor b = as_one_batch(right, is_tall ? Shape() : batch);
  const int64_t count = a.shape()[0], m = a.shape()[1];
  const Product product{out.dtype(), count,      m,          n,
                        k,           operand(a), operand(b), buffer_of(out).address()};
  if (k > 0 && device.submit([&] { return device.driver().multiply(product); })) return out;

  const auto strides = [](const Tensor& x) {
    return std::array{x.strides()[0], x.strides()[1], x.strides()[2]};
  };
  device.launch(
      {kMultiply, out.dtype()}, [&] { return element_type("X", out.dtype()) + kMultiply; },
      count * ceil_div(m, kTile) * ceil_div(n, kTile) * kGroupSize, out, a, b, strides(a),
      strides(b), m, n, k);
  return out;
}

void add_matmul_kernel(KernelTable& table) { table["matmul"] = {.run = matmul_kernel}; }

}  // namespace wb::gpu
