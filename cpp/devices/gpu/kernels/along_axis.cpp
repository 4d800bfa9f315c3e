// Kernels whose result has an element for each of a line's: softmax, standardizing and scans.
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

constexpr int64_t kScanChunk = 256;

constexpr const char* kOverRows = R"(
#define ADD(a, b) (a) + (b)
#define ROW_PARAMETERS \
  GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, int64 rows, int64 length, int lanes
#define START_ROW                                                  \
  SHARED T partial[GROUP_SIZE];                                    \
  const int64 row = ITEM / lanes, end = row < rows ? length : 0;   \
  x += x_at + row * length, out += out_at + row * length;
#define EACH for (int64 i = LANE; i < end; i += lanes)
#define ELEMENT load_X(x[i])
)";

constexpr const char* kSoftmax = R"(
KERNEL run(ROW_PARAMETERS) {
  START_ROW
  T largest = LOWEST, total = 0;
  EACH largest = wb_maximum(largest, ELEMENT);
  ACROSS_LANES(largest, wb_maximum)
  EACH total += exp(ELEMENT - largest);
  ACROSS_LANES(total, ADD)
  EACH out[i] = store_X(LOGARITHM ? ELEMENT - largest - log(total) : exp(ELEMENT - largest) / total);
}
)";

// Centring before squaring loses nothing to a large mean. A row whose squares might leave the range
// of T is first multiplied by a power of two, which is exact.
constexpr const char* kRowMoments = R"(
#define CENTRED (ELEMENT * factor - mean - rest)
#define STANDARDIZED (CENTRED * scale * inverse)
#define MEASURE_ROW                                                             \
  T largest = 0, mean = 0, rest = 0, squares = 0;                               \
  EACH largest = wb_maximum(largest, fabs(ELEMENT));                            \
  ACROSS_LANES(largest, wb_maximum)                                             \
  const T factor = largest > HIGH ? LOW / HIGH : largest < LOW ? HIGH / LOW : 1; \
  const T inverse = 1 / factor;                                                 \
  EACH mean += ELEMENT * factor;                                                \
  ACROSS_LANES(mean, ADD)                                                       \
  mean /= length;                                                               \
  EACH rest += ELEMENT * factor - mean;                                         \
  ACROSS_LANES(rest, ADD)                                                       \
  rest /= length;                                                               \
  EACH squares += CENTRED * CENTRED;                                            \
  ACROSS_LANES(squares, ADD)                                                    \
  const T scale = 1 / (factor == 1 ? sqrt(squares / length + eps)               \
                                   : hypot(sqrt(squares / length) * inverse, sqrt(eps)));
)";

constexpr const char* kStandardize = R"(
KERNEL run(ROW_PARAMETERS, GLOBAL X* scales, int64 scales_at, T eps) {
  START_ROW
  MEASURE_ROW
  EACH out[i] = store_X(STANDARDIZED);
  if (row < rows && LANE == 0) scales[scales_at + row] = store_X(scale);
}
)";

// A kernel of its own, so that halves are rounded once.
constexpr const char* kRescaled = R"(
KERNEL run(ROW_PARAMETERS, GLOBAL const X* weight, int64 weight_at, GLOBAL const X* bias,
           int64 bias_at, T eps) {
  START_ROW
  MEASURE_ROW
  EACH out[i] = store_X(STANDARDIZED * load_X(weight[weight_at + i]) + load_X(bias[bias_at + i]));
}
)";

// A thread takes a chunk, and starts from the total of the chunks before it.
constexpr const char* kScan = R"(
KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, GLOBAL const T* totals,
           int64 totals_at, int64 count, int64 length, int64 inner, int64 chunks) {
  if (ITEM >= count) return;
  const int64 part = ITEM / inner, start = part % chunks * CHUNK;
  const int64 line = part / chunks * length * inner + ITEM % inner;
  T total = start == 0 ? START : totals[totals_at + ITEM - inner];
  for (int64 i = start; i < start + CHUNK && i < length; ++i) {
    const T element = load_X(x[x_at + line + i * inner]);
    total = i == 0 ? element : COMBINE(total, element);
    out[out_at + line + i * inner] = store_X((X_t)total);
  }
}
)";

std::string over_rows(DType dtype) {
  return element_type("X", dtype) + arithmetic(dtype) + kAcrossLanes + kOverRows;
}

std::string row_moments(DType dtype) {
  const bool is_double = dtype == DType::float64;
  return over_rows(dtype) + defined("HIGH", is_double ? "0x1p384" : "0x1p48f") +
         defined("LOW", is_double ? "0x1p-256" : "0x1p-32f") + kRowMoments;
}

template <bool logarithm>
Tensors softmax_kernel(GpuDevice& device, const Call& call, const Types&) {
  const Tensor& given = call.inputs[0];
  const int axis = normalize_axis(call.attrs[0].integer(), given.rank());
  const Dims order = axes_last(given.rank(), AxisSet().set(axis));
  const Lines x = Lines::along(strided::permute(given, order), given.rank() - 1);
  const Tensor out = device.allocate(x.data.type());
  const auto source = [&] {
    return over_rows(out.dtype()) + defined("LOGARITHM", logarithm) + kSoftmax;
  };
  const int lanes = lanes_for(x.length);
  device.launch({kSoftmax, logarithm, out.dtype()}, source, x.outer * lanes, out, x.data, x.outer,
                x.length, lanes);
  return only(strided::permute(out, inverse_permutation(order)));
}

Tensors standardize_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Lines x = Lines::along(call.inputs[0], call.inputs[0].rank() - 1);
  const Tensor out = device.allocate(types[0]), scales = device.allocate(types[1]);
  const int lanes = lanes_for(x.length);
  visit(out.dtype(), [&]<class T>() {
    device.launch(
        {kStandardize, out.dtype()}, [&] { return row_moments(out.dtype()) + kStandardize; },
        x.outer * lanes, out, x.data, x.outer, x.length, lanes, scales,
        call.attrs[0].number<Computed<T>>());
  });
  return {out, scales};
}

Tensors rescaled_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Lines x = Lines::along(call.inputs[0], call.inputs[0].rank() - 1);
  const Tensor weight = contiguous(call.inputs[1]), bias = contiguous(call.inputs[2]);
  const Tensor out = device.allocate(types[0]);
  const auto source = [&] { return row_moments(out.dtype()) + kRescaled; };
  const int lanes = lanes_for(x.length);
  visit(out.dtype(), [&]<class T>() {
    device.launch({kRescaled, out.dtype()}, source, x.outer * lanes, out, x.data, x.outer, x.length,
                  lanes, weight, bias, call.attrs[0].number<Computed<T>>());
  });
  return only(out);
}

Tensor scan(std::string_view op, const Lines& x) {
  GpuDevice& device = gpu_of(x.data);
  const DType dtype = x.data.dtype(), total = device.total_of(dtype);
  const Tensor out = device.allocate(x.data.type());
  const int64_t chunks = ceil_div(x.length, kScanChunk), count = x.outer * chunks * x.inner;
  const Tensor totals = chunks > 1 ? scan(op, reduce_chunks(op, x, kScanChunk, total)) : out;
  const auto source = [&] {
    return element_type("X", dtype) + arithmetic(total) + combining(op) +
           defined("CHUNK", kScanChunk) + kScan;
  };
  device.launch({kScan, op[0], dtype}, source, count, out, x.data, totals, count, x.length, x.inner,
                chunks);
  return out;
}

template <bool product>
Tensors scan_kernel(GpuDevice&, const Call& call, const Types&) {
  const Tensor& x = call.inputs[0];
  const int axis = normalize_axis(call.attrs[0].integer(), x.rank());
  return only(scan(product ? "prod" : "sum", Lines::along(x, axis)));
}

}  // namespace

void add_along_axis_kernels(KernelTable& table) {
  table["softmax"] = {.run = softmax_kernel<false>};
  table["log_softmax"] = {.run = softmax_kernel<true>};
  table["standardize"] = {.run = standardize_kernel};
  table["standardize_rescaled"] = {.run = rescaled_kernel};
  table["running_sum"] = {.run = scan_kernel<false>};
  table["running_product"] = {.run = scan_kernel<true>};
}

}  // namespace wb::gpu
