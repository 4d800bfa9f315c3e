// Runs an elementwise loop over broadcast, strided operands.
#include <array>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/traversal/blocked_transpose.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/tile_reader.h"

namespace wb::cpu {
namespace {

constexpr size_t kMaxOperands = 3;
using Pointers = std::array<const void*, kMaxOperands>;

using Readers = SmallVector<TileReader, kMaxOperands>;

Readers read_all(TensorSpan inputs, const Tensor& out) {
  Readers readers;
  for (const Tensor& input : inputs) readers.emplace_back(input, out.shape());
  return readers;
}

bool is_flat(const Tensor& x, const Tensor& out) {
  return x.count() == out.count() && x.is_contiguous();
}

void map_contiguous(MapLoop loop, TensorSpan inputs, const Tensor& out, int64_t count) {
  parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    const auto at = [&](const Tensor& x) { return host_data(x) + begin * itemsize(x.dtype()); };
    Pointers pointers{};
    std::ranges::transform(inputs, pointers.begin(), at);
    loop(pointers.data(), at(out), end - begin);
  });
}

void map_tiles(MapLoop loop, TensorSpan inputs, const Tensor& out, int64_t count) {
  parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    Readers readers = read_all(inputs, out);
    for_tiles(begin, end, [&](int64_t at, int64_t length) {
      Pointers pointers{};
      for (size_t i = 0; i < readers.size(); ++i) pointers[i] = readers[i].read(at, length);
      loop(pointers.data(), host_data(out) + at * itemsize(out.dtype()), length);
    });
  });
}

// The loop runs on each block of `inputs[transposed]` while that is still in the cache.
void map_transposing(MapLoop loop, TensorSpan inputs, size_t transposed, const Tensor& out) {
  const Tensor& x = inputs[transposed];
  const Walk<2> walk(out.shape(), {out.strides().data(), x.strides().data()});
  const int64_t down = walk.axes()[1].steps[0];
  Tensors streams = only(out);
  for (const Tensor& input : inputs) {
    if (is_flat(input, out)) streams.push_back(input);
  }
  visit_by_size(x.dtype(), [&]<class T>() {
    const auto run = [&](const BlockedTranspose<T>& block, int64_t at, int64_t rows,
                         int64_t columns) {
      Readers readers = read_all(inputs, out);
      for (int64_t row = 0; row < rows; ++row, at += down) {
        if (row + 2 < rows) {
          for (const Tensor& stream : streams) {
            const int64_t size = itemsize(stream.dtype());
            prefetch(host_data(stream) + (at + 2 * down) * size, columns * size);
          }
        }
        Pointers pointers{};
        for (size_t i = 0; i < inputs.size(); ++i) {
          pointers[i] = i == transposed ? block.row(row) : readers[i].read(at, columns);
        }
        loop(pointers.data(), host_data(out) + at * itemsize(out.dtype()), columns);
      }
    };
    for_transposed_blocks(host_data<T>(x), walk, out.count(), run);
  });
}

void map(MapLoop loop, TensorSpan inputs, const Tensor& out) {
  const int64_t count = out.count();
  const auto is_plain = [&](const Tensor& x) { return is_flat(x, out); };
  if (std::ranges::all_of(inputs, is_plain)) return map_contiguous(loop, inputs, out, count);
  if (std::ranges::none_of(inputs, is_large_transpose)) return map_tiles(loop, inputs, out, count);
  // One operand can be transposed on the way. Any other is copied first.
  std::optional<size_t> transposed;
  Tensors operands;
  for (const Tensor& x : inputs) {
    const bool is_chosen = !transposed && is_large_transpose(x) && x.shape() == out.shape();
    if (is_chosen) transposed = operands.size();
    operands.push_back(is_large_transpose(x) && !is_chosen ? contiguous(x) : x);
  }
  transposed ? map_transposing(loop, operands, *transposed, out)
             : map_tiles(loop, operands, out, count);
}

// For how many elements of `out` in a row each of `column` stands, or 0 if it is no column.
int64_t row_length(const Tensor& column, const Tensor& out) {
  int64_t length = 1;
  int axis = out.rank() - 1;
  for (int own = column.rank() - 1; axis >= 0 && (own < 0 || column.shape()[own] == 1); --own) {
    length *= out.shape()[axis--];
  }
  return length > 1 && column.count() * length == out.count() && column.is_contiguous() ? length
                                                                                        : 0;
}

void formula_kernel(const Call& call, const Tensor& out) {
  const DType dtype = call.inputs.back().dtype();
  const Loops& loops = loops_for(call.op, dtype);
  if (!loops.map) fail(ErrorKind::type, "its formula does not take ", dtype);
  const Tensor &x = call.inputs[0], &y = call.inputs.back();
  const int64_t length = loops.map_by_row ? row_length(y, out) : 0;
  if (length == 0 || !is_flat(x, out)) return map(loops.map, call.inputs, out);
  parallel_for(out.count(), kGrain, [&](int64_t begin, int64_t end) {
    loops.map_by_row(host_data(x), host_data(y), host_data(out), length, begin, end);
  });
}

template <class To, class From>
void convert_all(const void* const* inputs, void* out, int64_t count) {
  const From* x = static_cast<const From*>(inputs[0]);
  std::transform(x, x + count, static_cast<To*>(out), [](From v) { return convert<To>(v); });
}

Tensors astype_kernel(const Call& call, Types&& types) {
  const Tensor& x = call.inputs[0];
  return only(x.dtype() == types[0].dtype ? x.alias() : cast(x, types[0].dtype));
}

}  // namespace

MapLoop cast_loop(DType from, DType to) {
  return visit(to, [&]<class To>() {
    return visit(from, []<class From>() -> MapLoop { return convert_all<To, From>; });
  });
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor out = allocate({dtype, x.shape()}, x.device());
  map(cast_loop(x.dtype(), dtype), {&x, 1}, out);
  return out;
}

const Kernels::Part elementwise_kernels([](Kernels& table) {
#define WB_UNARY(name, expression) \
  table[#name] = {.fill = formula_kernel, .in_place = true, .widens = true};
#define WB_BINARY WB_UNARY
#include "ops/formulas.inc"
  table["where"] = table["nextafter"] = {.fill = formula_kernel};
  table["astype"] = {.make = astype_kernel};
});

}  // namespace wb::cpu
