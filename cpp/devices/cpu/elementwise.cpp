// Runs an elementwise loop over broadcast, strided operands.
#include <array>

#include "core/parallel.h"
#include "devices/cpu/copy.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/tile_reader.h"

namespace wb::cpu {
namespace {

constexpr size_t kMaxOperands = 3;
using Pointers = std::array<const void*, kMaxOperands>;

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
    SmallVector<TileReader, kMaxOperands> readers;
    for (const Tensor& input : inputs) readers.emplace_back(input, out.shape());
    for_tiles(begin, end, [&](int64_t at, int64_t length) {
      Pointers pointers{};
      for (size_t i = 0; i < readers.size(); ++i) pointers[i] = readers[i].read(at, length);
      loop(pointers.data(), host_data(out) + at * itemsize(out.dtype()), length);
    });
  });
}

void map(MapLoop loop, TensorSpan inputs, const Tensor& out) {
  const int64_t count = out.count();
  const auto lines_up = [&](const Tensor& x) { return x.count() == count && x.is_contiguous(); };
  if (std::ranges::all_of(inputs, lines_up)) return map_contiguous(loop, inputs, out, count);
  if (std::ranges::none_of(inputs, is_large_transpose)) return map_tiles(loop, inputs, out, count);
  Tensors friendly;
  for (const Tensor& x : inputs) friendly.push_back(is_large_transpose(x) ? contiguous(x) : x);
  map_tiles(loop, friendly, out, count);
}

void formula_kernel(const Call& call, const Tensor& out) {
  const DType dtype = call.inputs.back().dtype();
  const MapLoop loop = loops_for(call.op, dtype).map;
  if (!loop) fail(ErrorKind::type, "its formula does not take ", dtype);
  map(loop, call.inputs, out);
}

template <class To, class From>
void cast_loop(const void* const* inputs, void* out, int64_t count) {
  const From* x = static_cast<const From*>(inputs[0]);
  std::transform(x, x + count, static_cast<To*>(out), [](From v) { return convert<To>(v); });
}

Tensors astype_kernel(const Call& call, Types&& types) {
  const Tensor& x = call.inputs[0];
  return only(x.dtype() == types[0].dtype ? x.alias() : cast(x, types[0].dtype));
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const MapLoop loop = visit(dtype, [&]<class To>() {
    return visit(x.dtype(), []<class From>() -> MapLoop { return cast_loop<To, From>; });
  });
  Tensor out = allocate({dtype, x.shape()}, x.device());
  map(loop, {&x, 1}, out);
  return out;
}

void add_elementwise_kernels(KernelTable& table) {
#define WB_UNARY(name, expression) \
  table[#name] = {.fill = formula_kernel, .in_place = true, .widens = true};
#define WB_BINARY WB_UNARY
#include "ops/formulas.inc"
  table["where"] = table["nextafter"] = {.fill = formula_kernel};
  table["astype"] = {.make = astype_kernel};
}

}  // namespace wb::cpu
