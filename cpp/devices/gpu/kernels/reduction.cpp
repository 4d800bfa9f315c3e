// Reductions. As on the CPU, long ones go by chunks whose sizes depend on the shape alone, and use
// no atomics: the same input gives the same bits on every run.
#include <array>
#include <bit>

#include "devices/gpu/codegen/text.h"
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {

const char* const kAcrossLanes = R"(
#define LANE (THREAD & (lanes - 1))
#define ACROSS_LANES(x, COMBINE)                                                              \
  BARRIER();                                                                                  \
  partial[THREAD] = x;                                                                        \
  BARRIER();                                                                                  \
  for (int gap = lanes / 2; gap > 0; gap /= 2) {                                              \
    if (LANE < gap) partial[THREAD] = COMBINE(partial[THREAD], partial[THREAD + gap]);        \
    BARRIER();                                                                                \
  }                                                                                           \
  x = partial[THREAD - LANE];
)";

namespace {

constexpr std::array kReductions{"sum", "mean", "prod", "max", "min", "any", "all"};

// Neighbouring threads read neighbouring elements: the lanes of a row, or else adjacent columns.
constexpr const char* kReduce = R"(
KERNEL run(GLOBAL Out* out, int64 out_at, GLOBAL const X* x, int64 x_at, int64 results,
           int64 length, int64 inner, int64 chunk, int64 chunks, int lanes,
           float element_factor, float count_factor, int64 count) {
  SHARED T partial[GROUP_SIZE];
  const int64 result = ITEM / lanes, part = result / inner, start = part % chunks * chunk;
  const int64 end = result >= results ? 0 : start + chunk < length ? start + chunk : length;
  x += x_at + part / chunks * length * inner + result % inner;
  T total = START;
  #pragma unroll 8
  for (int64 i = start + LANE; i < end; i += lanes) {
    total = COMBINE(total, TERM(T(load_X(x[i * inner]))));
  }
  ACROSS_LANES(total, COMBINE)
  if (result < results && LANE == 0) out[out_at + result] = store_Out((Out_t)RESULT(total));
}
)";

// Sums the squares at three scales in one pass. Powers of two change no bits, and at one of them
// the total neither overflows nor underflows.
constexpr const char* kSumSquares = R"(
KERNEL run(GLOBAL T* out, int64 out_at, GLOBAL const X* x, int64 x_at, int64 results,
           int64 length, int64 inner, int64 chunk, int64 chunks, int lanes) {
  SHARED T partial[GROUP_SIZE];
  const int64 result = ITEM / lanes, part = result / inner, start = part % chunks * chunk;
  const int64 end = result >= results ? 0 : start + chunk < length ? start + chunk : length;
  x += x_at + part / chunks * length * inner + result % inner;
  T plain = 0, shrunk = 0, enlarged = 0;
  for (int64 i = start + LANE; i < end; i += lanes) {
    const T element = load_X(x[i * inner]), small = element / SCALE, large = element * SCALE;
    plain += element * element, shrunk += small * small, enlarged += large * large;
  }
  ACROSS_LANES(plain, COMBINE)
  ACROSS_LANES(shrunk, COMBINE)
  ACROSS_LANES(enlarged, COMBINE)
  if (result >= results || LANE != 0) return;
  out += out_at + result;
  out[0] = plain, out[results] = shrunk, out[2 * results] = enlarged;
}
)";

constexpr const char* kMeanSquare = R"(
KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const T* totals, int64 totals_at, int64 results,
           T count, T eps) {
  if (ITEM >= results) return;
  totals += totals_at + ITEM;
  const T plain = totals[0] / count + eps;
  T result = TAKES_ROOT ? sqrt(plain) : plain;
  if (isinf(plain) || (TAKES_ROOT && plain < LEAST_PRECISE)) {
    const T scale = plain > 1 ? SCALE : 1 / SCALE;
    const T scaled = totals[plain > 1 ? results : 2 * results] / count;
    result = TAKES_ROOT ? hypot(sqrt(scaled) * scale, sqrt(eps)) : scaled * scale * scale;
  }
  out[out_at + ITEM] = store_X((X_t)result);
}
)";

// The first NaN if there is one, and otherwise the first of the best. After the first round, the
// candidates are the winners of the one before.
constexpr const char* kPosition = R"(
FUNCTION int64 preferred(GLOBAL const X* x, int64 inner, int64 i, int64 j) {
  if (i < 0 || j < 0) return i < 0 ? j : i;
  const int64 early = i < j ? i : j, late = i < j ? j : i;
  const X_t a = load_X(x[early * inner]), b = load_X(x[late * inner]);
  return a == a && (b != b || b BEATS a) ? late : early;
}
#define PREFERRED(i, j) preferred(x, inner, i, j)

KERNEL run(GLOBAL int64* out, int64 out_at, GLOBAL const X* x, int64 x_at, int64 results,
           int64 length, int64 inner, int64 chunk, int64 chunks, int lanes,
           GLOBAL const int64* winners, int64 winners_at, int64 candidates) {
  SHARED int64 partial[GROUP_SIZE];
  const int64 result = ITEM / lanes, part = result / inner, start = part % chunks * chunk;
  const int64 end = result >= results ? 0 : start + chunk < candidates ? start + chunk : candidates;
  x += x_at + part / chunks * length * inner + result % inner;
  winners += part / chunks * candidates * inner + result % inner;
  int64 best = -1;
  for (int64 i = start + LANE; i < end; i += lanes) {
    best = PREFERRED(best, candidates == length ? i : winners[i * inner]);
  }
  ACROSS_LANES(best, PREFERRED)
  if (result < results && LANE == 0) out[out_at + result] = best;
}
)";

int64_t chunk_of(const Lines& x) { return x.inner == 1 ? kRowChunk : kRowChunk / kGroupSize; }

// Copies nothing where the reduced axes of a contiguous value lie together.
Lines lines_of(const Tensor& x, AxisSet reduced) {
  int64_t outer = 1, length = 1, inner = 1;
  bool is_past = false, is_together = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) continue;
    is_together &= !(reduced[axis] && is_past);
    is_past |= !reduced[axis] && length != 1;
    (reduced[axis] ? length : is_past ? inner : outer) *= x.shape()[axis];
  }
  if (is_together) return {contiguous(x), outer, length, inner};
  return {contiguous(strided::permute(x, axes_last(x.rank(), reduced))), outer * inner, length, 1};
}

Tensors reduce_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Tensor& x = call.inputs[0];
  const Lines lines = lines_of(x, call.attrs[0].axes(x.rank()));
  const Tensor result = reduce(call.op.name, lines, types[0].dtype, Averaging::over(lines.length));
  return only(reshaped(result, types[0].shape));
}

template <bool takes_root>
Tensors squares_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor& input = call.inputs[0];
  const DType given = input.dtype(), total = device.total_of(given);
  const auto definitions = [&] {
    const bool is_double = total == DType::float64;
    return element_type("X", given) + arithmetic(total) + combining("sum") +
           defined("SCALE", is_double ? "0x1p640" : "0x1p90f") +
           defined("LEAST_PRECISE", is_double ? "0x1p-970" : "0x1p-103f");
  };
  const Lines x = lines_of(input, call.attrs[0].axes(input.rank()));
  const int64_t chunk = chunk_of(x), chunks = std::max<int64_t>(ceil_div(x.length, chunk), 1);
  const int64_t parts = x.outer * chunks * x.inner;
  const int lanes = x.inner == 1 ? lanes_for(std::min(chunk, x.length)) : 1;
  Tensor totals = device.allocate({total, {3 * x.outer, chunks, x.inner}});
  device.launch(
      {kSumSquares, given}, [&] { return definitions() + kAcrossLanes + kSumSquares; },
      parts * lanes, totals, x.data, parts, x.length, x.inner, chunk, chunks, lanes);
  if (chunks > 1) totals = reduce("sum", Lines::along(totals, 1), total);

  const Tensor out = device.allocate(types[0]);
  const auto source = [&] {
    return definitions() + defined("TAKES_ROOT", takes_root) + kMeanSquare;
  };
  visit(total, [&]<Real T>() {
    device.launch({kMeanSquare, takes_root, given}, source, out.count(), out, totals, out.count(),
                  call.attrs[2].number<T>(), takes_root ? call.attrs[3].number<T>() : T(0));
  });
  return only(out);
}

template <char beats>
Tensors position_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor& input = call.inputs[0];
  const Lines x = lines_of(input, call.attrs[0].axes(input.rank()));
  const auto source = [&] {
    return element_type("X", input.dtype()) + defined("BEATS", beats) + kAcrossLanes + kPosition;
  };
  const int64_t chunk = chunk_of(x);
  Tensor winners;
  int64_t candidates = x.length;
  do {
    const int64_t chunks = ceil_div(candidates, chunk);
    const Tensor out = device.allocate({DType::int64, {x.outer, chunks, x.inner}});
    const int lanes = x.inner == 1 ? lanes_for(std::min(chunk, candidates)) : 1;
    device.launch({kPosition, beats, input.dtype()}, source, out.count() * lanes, out, x.data,
                  out.count(), x.length, x.inner, chunk, chunks, lanes, winners ? winners : out,
                  candidates);
    winners = out, candidates = chunks;
  } while (candidates > 1);
  return only(reshaped(winners, types[0].shape));
}

}  // namespace

bool is_reduction(std::string_view op) { return std::ranges::count(kReductions, op) > 0; }
bool accumulates(std::string_view op) { return op == "sum" || op == "mean" || op == "prod"; }

Averaging Averaging::over(int64_t count) {
  const float factor = 0.5f / std::bit_ceil<uint64_t>(count);
  return {factor, factor, count};
}

Lines Lines::along(const Tensor& x, int axis) {
  const int64_t* sizes = x.shape().data();
  return {contiguous(x), Shape(sizes, sizes + axis).count(), sizes[axis],
          Shape(sizes + axis + 1, sizes + x.rank()).count()};
}

int lanes_for(int64_t length) {
  constexpr int64_t kFewestEach = 4;
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(length / kFewestEach), 1, kGroupSize);
}

std::pair<const char*, const char*> combination_of(std::string_view op) {
  if (op == "sum" || op == "mean") return {"a + b", "T(0)"};
  if (op == "prod") return {"a * b", "T(1)"};
  if (op == "max" || op == "any") return {"wb_maximum(a, b)", "LOWEST"};
  return {"wb_minimum(a, b)", "HIGHEST"};
}

std::string combining(std::string_view op) {
  const auto [combine, start] = combination_of(op);
  return defined("COMBINE(a, b)", renamed(combine, {{"a", "(a)"}, {"b", "(b)"}})) +
         defined("START", start);
}

Lines reduce_chunks(std::string_view op, const Lines& x, int64_t chunk, DType dtype,
                    Averaging averaging) {
  GpuDevice& device = gpu_of(x.data);
  const DType given = x.data.dtype(), total = accumulates(op) ? device.total_of(given) : given;
  const int64_t chunks = std::max<int64_t>(ceil_div(x.length, chunk), 1);
  const int lanes = x.inner == 1 ? lanes_for(std::min(chunk, x.length)) : 1;
  const Tensor out = device.allocate({dtype, {x.outer, chunks, x.inner}});
  const auto source = [&] {
    const bool is_mean = op == "mean";
    return element_type("Out", dtype) + element_type("X", given) + arithmetic(total) +
           defined("TERM(x)", is_mean ? "x * T(element_factor)" : "x") +
           defined("RESULT(x)", is_mean ? "(x / (T(count) * T(count_factor)))" : "x") +
           combining(op) + kAcrossLanes + kReduce;
  };
  // Two letters tell the reductions apart.
  device.launch({kReduce, op[0], op[1], given, dtype}, source, out.count() * lanes, out, x.data,
                out.count(), x.length, x.inner, chunk, chunks, lanes, averaging.element_factor,
                averaging.count_factor, averaging.count);
  return {out, x.outer, chunks, x.inner};
}

Tensor reduce(std::string_view op, Lines x, DType dtype, Averaging averaging) {
  const int64_t chunk = chunk_of(x);
  const DType partial = accumulates(op) ? gpu_of(x.data).total_of(dtype) : dtype;
  for (; x.length > chunk; averaging = averaging.rest()) {
    x = reduce_chunks(op, x, chunk, partial, averaging.first());
  }
  return reduce_chunks(op, x, chunk, dtype, averaging).data;
}

void add_reduction_kernels(KernelTable& table) {
  for (auto op : kReductions) table[op] = {.run = reduce_kernel};
  table["mean_square"] = {.run = squares_kernel<false>};
  table["root_mean_square"] = {.run = squares_kernel<true>};
  table["argmax"] = {.run = position_kernel<'>'>};
  table["argmin"] = {.run = position_kernel<'<'>};
}

}  // namespace wb::gpu
