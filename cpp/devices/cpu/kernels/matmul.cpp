// Matrix products: the output is cut into blocks, and each worker hands its blocks to BLAS.
#include <climits>

#include "core/parallel.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/strided.h"
#include "devices/walk.h"

namespace wb::cpu {
namespace {

// In multiply-adds. Below the first a second thread does not pay; the second takes about a tenth
// of a second, which bounds how long the stop button waits.
constexpr double kMinBlock = 1 << 19, kMaxBlock = 1ll << 31;
constexpr int64_t kMaxFloatSumLength = 1 << 14, kFewSums = 16;
// How much slower the plain loop is than BLAS.
constexpr double kPlainLoopCost = 32;

struct Strides {
  int64_t row, column;
};

std::optional<strided::BlasLayout> blas_layout(const Tensor& x) {
  const int last = x.rank() - 1;
  return strided::blas_layout(x.shape()[last - 1], x.shape()[last], x.strides()[last - 1],
                              x.strides()[last]);
}

// One side of the product, as a batch of matrices that BLAS can read.
struct Factor {
  explicit Factor(const Tensor& x)
      : tensor(blas_layout(x) ? x : contiguous(x)),
        layout(*blas_layout(tensor)),
        strides{tensor.strides()[x.rank() - 2], tensor.strides().back()} {}

  Shape batch() const { return {tensor.shape().begin(), tensor.shape().end() - 2}; }
  int operation() const { return layout.is_transposed ? Blas::kTransposed : Blas::kAsIs; }

  Tensor tensor;
  strided::BlasLayout layout;
  Strides strides;
};

// (m, k) by (k, n), repeated over a batch.
class Matmul {
 public:
  Matmul(const Tensor& a, const Tensor& b)
      : a_(a),
        b_(b),
        m_(a.shape()[a.rank() - 2]),
        n_(b.shape().back()),
        k_(a.shape().back()),
        batch_(broadcast(a_.batch(), b_.batch())) {}

  template <class T>
  void write(T* out) const {
    const Gemm<T> gemm = blas_for<T>();
    const double depth = k_ * (gemm ? 1 : kPlainLoopCost);
    const Blocks blocks = cut(depth);
    const int64_t per_matrix = blocks.down * blocks.across;
    const auto grain = static_cast<int64_t>(kMinBlock / (depth * blocks.height * blocks.width));
    const Dims a_steps = broadcast_strides(a_.batch(), a_.tensor.strides(), batch_);
    const Dims b_steps = broadcast_strides(b_.batch(), b_.tensor.strides(), batch_);
    const Walk<2> walk(batch_, {a_steps.data(), b_steps.data()});

    const auto write_block = [&](int64_t task) {
      const int64_t item = task / per_matrix,
                    row = task % per_matrix / blocks.across * blocks.height;
      const int64_t column = task % blocks.across * blocks.width;
      walk.runs(item, item + 1, [&](const auto& offsets, int64_t) {
        multiply(gemm, host_data<T>(a_.tensor) + offsets[0] + row * a_.strides.row,
                 host_data<T>(b_.tensor) + offsets[1] + column * b_.strides.column,
                 out + (item * m_ + row) * n_ + column, std::min(blocks.height, m_ - row),
                 std::min(blocks.width, n_ - column));
      });
    };
    parallel_for(batch_.count() * per_matrix, grain + 1, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) write_block(task);
    });
  }

 private:
  struct Blocks {
    int64_t height, width, down = 1, across = 1;
  };

  // As few blocks as keep the threads busy, since each one packs its factors again.
  Blocks cut(double depth) const {
    const int threads = threads_to_plan_for ? threads_to_plan_for : thread_count();
    Blocks blocks{m_, n_};
    while (blocks.height * blocks.width > 1) {
      const double cost = depth * blocks.height * blocks.width;
      const bool idle_threads = batch_.count() * blocks.down * blocks.across < threads;
      if (cost <= kMaxBlock && !(idle_threads && cost >= 2 * kMinBlock)) break;
      int64_t& longer = blocks.height >= blocks.width ? blocks.height : blocks.width;
      longer = ceil_div(longer, 2);
      blocks.down = ceil_div(m_, blocks.height);
      blocks.across = ceil_div(n_, blocks.width);
    }
    return blocks;
  }

  // Null for integers, and for sizes past BLAS's 32 bits.
  template <class T>
  Gemm<T> blas_for() const {
    if (std::max({m_, n_, k_, a_.layout.leading, b_.layout.leading}) > INT_MAX) return nullptr;
    return gemm_for<T>();
  }

  template <class T>
  void multiply(Gemm<T> gemm, const T* a, const T* b, T* c, int64_t rows, int64_t columns) const {
    if (gemm) {
      return gemm(Blas::kRowMajor, a_.operation(), b_.operation(), rows, columns, k_, 1, a,
                  a_.layout.leading, b, b_.layout.leading, 0, c, n_);
    }
    for (int64_t i = 0; i < rows; ++i, c += n_) {
      std::fill_n(c, columns, T(0));
      for (int64_t p = 0; p < k_; ++p) {
        const T scale = a[i * a_.strides.row + p * a_.strides.column];
        const T* line = b + p * b_.strides.row;
        for (int64_t j = 0; j < columns; ++j) c[j] += scale * line[j * b_.strides.column];
      }
    }
  }

  const Factor a_, b_;
  const int64_t m_, n_, k_;
  const Shape batch_;
};

void matmul_kernel(const Call& call, const Tensor& out) {
  Tensor a = call.inputs[0], b = call.inputs[1];
  const int64_t k = a.shape().back();
  if (out.count() == 0) return;
  if (k == 0) return void(std::fill_n(host_data(out), out.type().nbytes(), std::byte{0}));
  // A few very long dot products cost little more in float64, where they do not drift.
  if (real_dtype(out.dtype()) == DType::float32 && k > kMaxFloatSumLength &&
      out.count() <= kFewSums) {
    const DType wide = promote(out.dtype(), DType::float64);
    const Tensor totals = allocate({wide, out.shape()}, out.device());
    matmul_kernel({call.op, Tensors{cast(a, wide), cast(b, wide)}, call.attrs}, totals);
    return copy_into(out, cast(totals, out.dtype()));
  }

  if (b.rank() == 1) b = strided::reshape(b, {k, 1});
  // A vector is one row, and a batch that shares its right factor is one tall matrix.
  if (a.rank() == 1 || (a.rank() > 2 && b.rank() == 2)) {
    if (Tensor rows = strided::reshape(a, {a.count() / k, k})) a = std::move(rows);
  }
  const Matmul matmul(a, b);
  visit(out.dtype(), [&]<Number T>() { matmul.write(host_data<T>(out)); });
}

}  // namespace

const Kernels::Part matmul_kernels([](Kernels& table) {
  table["matmul"] = {.fill = matmul_kernel, .widens = true};
});

}  // namespace wb::cpu
