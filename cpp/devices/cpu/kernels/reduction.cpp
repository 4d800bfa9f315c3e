// Reductions. Long ones are cut into chunks whose sizes depend on the shape alone,
// and the partial results are reduced the same way again: a fixed tree, which is accurate and
// gives the same bits at any thread count.
#include <bit>
#include <cmath>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/kernels/common.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/rows.h"
#include "devices/strided.h"
#include "ops/ops.h"

namespace wb::cpu {
namespace {

constexpr int64_t kColumnChunk = 256;  // Rows of a block of columns.
constexpr int64_t kMinRowLength = 16;

// Contiguous data seen as (outer, length, inner), to be reduced along the middle.
struct Lines {
  Tensor data;
  int64_t outer, length, inner;
};

// Copies nothing where the reduced axes already lie together.
Lines lines_of(const Tensor& x, AxisSet reduced) {
  const auto span_of = [&](int first, int end) {
    return Shape(x.shape().begin() + first, x.shape().begin() + end).count();
  };
  int first = 0;
  while (first < x.rank() && !reduced[first]) ++first;
  int end = first;
  while (end < x.rank() && reduced[end]) ++end;
  if ((reduced >> end).none() && x.is_contiguous()) {
    return {x, span_of(0, first), span_of(first, end), span_of(end, x.rank())};
  }
  if (Tensor leading = strided::permute(x, axes_first(x.rank(), reduced));
      leading.is_contiguous()) {
    const int64_t* split = leading.shape().begin() + reduced.count();
    return {leading, 1, Shape(leading.shape().begin(), split).count(),
            Shape(split, leading.shape().end()).count()};
  }
  const Rows rows(x, reduced);
  return {rows.data, rows.count, rows.length, 1};
}

// Reduces each chunk of `chunk` along the middle axis, writing (outer, chunks, inner) to `out`.
void reduce_chunks(const Loops& loops, const Lines& x, int64_t chunk, int64_t chunks,
                   const Tensor& out) {
  const int64_t size = itemsize(out.dtype());
  const std::byte* from = host_data(x.data);
  std::byte* to = host_data(out);
  if (x.inner == 1 && chunks == 1) {
    return parallel_for(x.outer, grain_for(x.length), [&](int64_t begin, int64_t end) {
      loops.rows(from + begin * x.length * size, end - begin, x.length, to + begin * size);
    });
  }
  const int64_t tiles = ceil_div(x.inner, kColumnTile);
  const int64_t cost = std::min(chunk, x.length) * std::min(kColumnTile, x.inner);
  parallel_for(x.outer * chunks * tiles, grain_for(cost), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t part = task / tiles, column = task % tiles * kColumnTile;
      const int64_t start = part % chunks * chunk, length = std::min(chunk, x.length - start);
      const std::byte* block =
          from + ((part / chunks * x.length + start) * x.inner + column) * size;
      std::byte* result = to + (part * x.inner + column) * size;
      if (x.inner == 1) {
        loops.rows(block, 1, length, result);
      } else {
        loops.columns(block, length, x.inner, std::min(kColumnTile, x.inner - column), result);
      }
    }
  });
}

// The loops for the elements, and those for their partial results. They differ for a sum of
// squares.
struct Passes {
  const Loops *first, *later;
};

void reduce(Passes loops, Lines x, const Tensor& out) {
  const int64_t chunk = x.inner == 1 ? kRowChunk : kColumnChunk;
  while (x.length > chunk) {
    const int64_t chunks = ceil_div(x.length, chunk);
    const Tensor partials = allocate({out.dtype(), {x.outer, chunks, x.inner}}, out.device());
    reduce_chunks(*std::exchange(loops.first, loops.later), x, chunk, chunks, partials);
    x = {partials, x.outer, chunks, x.inner};
  }
  reduce_chunks(*loops.first, x, chunk, 1, out);
}

// Where the axes lie apart, as for a channel's statistics, taking the last ones first spares a
// copy.
void reduce_axes(Passes loops, const Tensor& x, AxisSet reduced, const Tensor& out) {
  Shape shape = x.shape();
  int64_t length = 1;
  int axis = x.rank();
  while (axis > 0 && reduced[axis - 1]) length *= std::exchange(shape[--axis], 1);
  const bool lie_apart = std::cmp_greater(reduced.count(), x.rank() - axis);
  if (!lie_apart || length < kMinRowLength || !x.is_contiguous()) {
    return reduce(loops, lines_of(x, reduced), out);
  }
  const Tensor partials = allocate({x.dtype(), shape}, x.device());
  reduce(loops, {x, shape.count(), length, 1}, partials);
  reduce({loops.later, loops.later}, lines_of(partials, reduced), out);
}

void reduce_axes(const Op& op, const Tensor& x, const Attr& axis, const Tensor& out) {
  const Loops* loops = &loops_for(op, x.dtype());
  reduce_axes({loops, loops}, x, axis.axes(x.rank()), out);
}

void reduce_kernel(const Call& call, const Tensor& out) {
  reduce_axes(call.op, call.inputs[0], call.attrs[0], out);
}

template <class T>
concept RealOrComplex = Real<T> || Complex<T>;

template <RealOrComplex T>
bool is_finite(T x) {
  return x - x == T(0);
}

Tensor divided(const Tensor& x, double divisor, Device& device) {
  const Tensor result = allocate(x.type(), device);
  copy_into(result, x);
  divide_totals(result, divisor);
  return result;
}

// A total that overflowed is taken again, of elements scaled down by a power of two. The others are
// not, since that would cost small elements their last bits.
void total_kernel(const Call& call, const Tensor& out) {
  const Tensor& x = call.inputs[0];
  reduce_axes(ops::sum, x, call.attrs[0], out);
  if (!is_inexact(out.dtype())) return;
  const int64_t length = x.count() / std::max<int64_t>(out.count(), 1);
  const int64_t count = &call.op == &ops::mean ? length : 1;
  if (divide_totals(out, count)) return;

  const double scale = 2 * std::bit_ceil<uint64_t>(length);
  const Tensor again = allocate(out.type(), out.device());
  reduce_axes(ops::sum, divided(x, scale, out.device()), call.attrs[0], again);
  divide_totals(again, count / scale);
  visit(out.dtype(), [&]<RealOrComplex T>() {
    T* results = host_data<T>(out);
    std::transform(results, results + out.count(), host_data<T>(again), results,
                   [](T first, T second) { return is_finite(first) ? first : second; });
  });
}

void sum_squares(const Tensor& x, const Attr& axis, const Tensor& out) {
  static const Op& squares = find_op("mean_square");
  reduce_axes({&loops_for(squares, x.dtype()), &loops_for(ops::sum, x.dtype())}, x,
              axis.axes(x.rank()), out);
}

// Likewise, squares that left the range of their dtype are taken again at a scale that suits them.
template <bool takes_root>
void squares_kernel(const Call& call, const Tensor& out) {
  const Tensor& x = call.inputs[0];
  const double count = call.attrs[2].number<double>();
  const double eps = takes_root ? call.attrs[3].number<double>() : 0;
  sum_squares(x, call.attrs[0], out);
  visit(out.dtype(), [&]<Real T>() {
    constexpr double kScale = sizeof(T) == 4 ? 0x1p90 : 0x1p640;
    constexpr T kMinPrecise = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
    Tensor shrunk, enlarged;
    for (T& result : std::span(host_data<T>(out), out.count())) {
      const double plain = result / count + eps;
      const bool overflows = std::isinf(plain);
      if (!overflows && !(takes_root && plain < kMinPrecise)) [[likely]] {
        result = takes_root ? std::sqrt(plain) : plain;
        continue;
      }
      const double scale = overflows ? kScale : 1 / kScale;
      Tensor& again = overflows ? shrunk : enlarged;
      if (!again) {
        again = allocate(out.type(), out.device());
        sum_squares(divided(x, scale, out.device()), call.attrs[0], again);
      }
      const double scaled = host_data<T>(again)[&result - host_data<T>(out)] / count;
      result = takes_root ? std::hypot(std::sqrt(scaled) * scale, std::sqrt(eps))
                          : scaled * scale * scale;
    }
  });
}

template <class Better>
void position_kernel(const Call& call, const Tensor& out) {
  const Rows x(call.inputs[0], call.attrs[0].axes(call.inputs[0].rank()));
  visit(x.data.dtype(), [&]<Ordered T>() {
    parallel_for(x.count, grain_for(x.length), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T* line = host_data<T>(x.data) + row * x.length;
        int64_t best = 0;
        for (int64_t i = 1; i < x.length && line[best] == line[best]; ++i) {
          if (Better()(line[i], line[best]) || line[i] != line[i]) best = i;
        }
        host_data<int64_t>(out)[row] = best;
      }
    });
  });
}

}  // namespace

bool divide_totals(const Tensor& totals, double count) {
  std::atomic<bool> all_finite = true;
  visit(totals.dtype(), [&]<RealOrComplex T>() {
    const auto divisor = static_cast<decltype(std::real(T()))>(count);
    T* data = host_data<T>(totals);
    parallel_for(totals.count(), kGrain, [&](int64_t begin, int64_t end) {
      if (count != 1) std::for_each(data + begin, data + end, [=](T& x) { x /= divisor; });
      int unbounded = 0;  // With no early exit, the loop is vectorized.
      for (int64_t i = begin; i < end; ++i) unbounded |= !is_finite(data[i]);
      if (unbounded) all_finite = false;
    });
  });
  return all_finite;
}

const Kernels::Part reduction_kernels([](Kernels& table) {
  for (const char* op : {"prod", "max", "min", "any", "all"}) {
    table[op] = {.fill = reduce_kernel, .widens = true};
  }
  table["sum"] = table["mean"] = {.fill = total_kernel, .widens = true};
  table["mean_square"] = {.fill = squares_kernel<false>, .widens = true};
  table["root_mean_square"] = {.fill = squares_kernel<true>, .widens = true};
  table["argmax"] = {.fill = position_kernel<std::greater<>>, .widens = true};
  table["argmin"] = {.fill = position_kernel<std::less<>>, .widens = true};
});

}  // namespace wb::cpu
