// Kernels whose result has an element for each of a line's: softmax, standardizing and scans.
#include <array>
#include <functional>
#include <optional>

#include "core/host.h"
#include "core/parallel.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/traversal/rows.h"
#include "ops/ops.h"

namespace wb::cpu {
namespace {

// Calls `body(first_row, rows)`, where an element costs about as much as four additions.
void for_rows(const Rows& x, const auto& body) {
  // A lone row never reaches the pool, however long, and so would keep the host's lock.
  std::optional<host::Unlocked> unlocked;
  if (x.length > kGrain) unlocked.emplace();
  parallel_for(x.length > 0 ? x.count : 0, grain_for(4 * x.length),
               [&](int64_t begin, int64_t end) { body(begin, end - begin); });
}

Tensors softmax_kernel(const Call& call, Types&& types) {
  const Rows x(call.inputs[0], call.attrs[0].integer());
  const Tensor out = x.allocate_result(types[0].dtype);
  const RowsLoop loop = loops_for(call.op, out.dtype()).rows;
  const int64_t row_bytes = x.length * itemsize(out.dtype());
  for_rows(x, [&](int64_t first, int64_t rows) {
    loop(host_data(x.data) + first * row_bytes, rows, x.length, host_data(out) + first * row_bytes);
  });
  return only(x.restored(out));
}

Tensors standardize_kernel(const Call& call, Types&& types) {
  const Rows x(call.inputs[0], -1);
  const Tensor out = x.allocate_result(types[0].dtype), scales = allocate(types[1], out.device());
  const StandardizeLoop loop = loops_for(call.op, out.dtype()).standardize;
  const int64_t size = itemsize(out.dtype()), row_bytes = x.length * size;
  parallel_for(x.count, grain_for(4 * x.length), [&](int64_t begin, int64_t end) {
    loop(host_data(x.data) + begin * row_bytes, end - begin, x.length,
         call.attrs[0].number<double>(), host_data(out) + begin * row_bytes,
         host_data(scales) + begin * size);
  });
  return {out, scales};
}

// A row at a time, so that it is scaled and shifted while it is in the cache.
void rescaled_kernel(const Call& call, const Tensor& out) {
  const Rows x(call.inputs[0], -1);
  const Tensor weight = contiguous(call.inputs[1]), bias = contiguous(call.inputs[2]);
  static const Op& plain = find_op("standardize");
  const StandardizeLoop standardize = loops_for(plain, out.dtype()).standardize;
  const MapLoop multiply = loops_for(ops::multiply, out.dtype()).map;
  const MapLoop add = loops_for(ops::add, out.dtype()).map;
  const double eps = call.attrs[0].number<double>();
  const int64_t row_bytes = x.length * itemsize(out.dtype());
  for_rows(x, [&](int64_t first, int64_t rows) {
    for (int64_t row = first; row < first + rows; ++row) {
      std::byte* y = host_data(out) + row * row_bytes;
      alignas(double) std::byte scale[sizeof(double)];
      standardize(host_data(x.data) + row * row_bytes, 1, x.length, eps, y, scale);
      multiply(std::array<const void*, 2>{y, host_data(weight)}.data(), y, x.length);
      add(std::array<const void*, 2>{y, host_data(bias)}.data(), y, x.length);
    }
  });
}

template <class Combine>
Tensors scan_kernel(const Call& call, Types&& types) {
  const Rows x(call.inputs[0], call.attrs[0].integer());
  const Tensor out = x.allocate_result(types[0].dtype);
  visit(out.dtype(), [&]<Number T>() {
    for_rows(x, [&](int64_t first, int64_t rows) {
      for (int64_t row = first; row < first + rows; ++row) {
        const T* from = host_data<T>(x.data) + row * x.length;
        T* to = host_data<T>(out) + row * x.length;
        Widened<T> total = to[0] = from[0];
        for (int64_t i = 1; i < x.length; ++i) {
          total = Combine()(total, Widened<T>(from[i]));
          to[i] = static_cast<T>(total);
        }
      }
    });
  });
  return only(x.restored(out));
}

}  // namespace

const Kernels::Part along_axis_kernels([](Kernels& table) {
  table["softmax"] = table["log_softmax"] = {.make = softmax_kernel, .widens = true};
  table["standardize"] = {.make = standardize_kernel, .widens = true};
  table["standardize_rescaled"] = {.fill = rescaled_kernel, .widens = true};
  table["running_sum"] = {.make = scan_kernel<std::plus<>>, .widens = true};
  table["running_product"] = {.make = scan_kernel<std::multiplies<>>, .widens = true};
});

}  // namespace wb::cpu
