// What a view's header says of a tensor, without bringing the tensor to the host.
#include <cmath>

#include "devices/cpu/cpu_device.h"
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/gpu/kernels/reading.h"

namespace wb::gpu {
namespace {

template <class T>
concept Wide = Ordered<T> && sizeof(T) == 8;

// The sums are of distances from `origin`, one of the finite elements, so that a large mean costs
// no precision.
template <class T>
struct Part {
  T min, max;
  double origin, sum, squares;
  int64_t finite, nans, zeros, first_nonfinite;
};

// A group gives one part: of its share of the tensor, or else of all the `earlier` parts.
constexpr const char* kSummarize = R"(
typedef struct {
  T low, high;
  double origin, sum, squares;
  int64 finite, nans, zeros, first;
} Part;

FUNCTION Part merged(Part a, const Part b) {
  if (a.finite == 0) a.origin = b.origin;
  const double shift = b.origin - a.origin;
  a.sum += b.sum + b.finite * shift;
  a.squares += b.squares + (2 * b.sum + b.finite * shift) * shift;
  a.low = wb_minimum(a.low, b.low), a.high = wb_maximum(a.high, b.high);
  a.finite += b.finite, a.nans += b.nans, a.zeros += b.zeros;
  if (b.first < a.first) a.first = b.first;
  return a;
}

KERNEL run(GLOBAL Part* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Axes axes,
           int64 count, int64 threads, double scale, GLOBAL const Part* parts, int64 parts_at,
           int64 earlier) {
  SHARED Part partial[GROUP_SIZE];
  const int lanes = GROUP_SIZE;
  Part own = {HIGHEST, LOWEST, 0, 0, 0, 0, 0, 0, count};
  for (int64 i = ITEM; i < earlier; i += threads) own = merged(own, parts[i]);
  for (int64 i = earlier ? count : ITEM; i < count; i += threads) {
    const T value = measure(x[x_at + place_of(axes, i)]);
    if (!is_finite(value)) {
      own.nans += value != value;
      if (i < own.first) own.first = i;
      continue;
    }
    if (own.finite++ == 0) own.origin = value * scale;
    const double distance = value * scale - own.origin;
    own.sum += distance, own.squares += distance * distance, own.zeros += value == 0;
    own.low = wb_minimum(own.low, value), own.high = wb_maximum(own.high, value);
  }
  ACROSS_LANES(own, merged)
  if (THREAD == 0) out[GROUP] = own;
}
)";

template <class T>
Part<T> summarize(const Tensor& x, double scale) {
  GpuDevice& device = gpu_of(x);
  const auto pass = [&](int64_t groups, const Tensor& parts, int64_t earlier) {
    const Tensor out = device.allocate({DType::uint8, {groups, sizeof(Part<T>)}});
    const int64_t threads = groups * kGroupSize;
    device.launch(
        {kSummarize, x.dtype()}, [&] { return reading(x.dtype()) + kAcrossLanes + kSummarize; },
        threads, out, x, Axes::merged(x), x.count(), threads, scale, parts ? parts : out, earlier);
    return out;
  };
  const int64_t groups = ceil_div(readers_for(x), kGroupSize);
  return *host_data<Part<T>>(device.to_host(pass(1, pass(groups, {}, 0), groups)));
}

template <class T>
Tensor host_vector(DType dtype, std::initializer_list<T> values) {
  const Tensor out = cpu::allocate({dtype, {std::ssize(values)}});
  visit(dtype, [&]<Ordered Element>() {
    std::ranges::transform(values, host_data<Element>(out), convert<Element, T>);
  });
  return out;
}

// A power of two that brings numbers of this size to where their squares fit in a double.
double scale_for(double size) {
  constexpr int kSafe = 400, kMax = 1000;
  const int exponent = size > 0 && std::isfinite(size) ? std::ilogb(size) : 0;
  return std::abs(exponent) < kSafe ? 1 : std::ldexp(1.0, -std::clamp(exponent, -kMax, kMax));
}

template <class T>
Tensors statistics(const Tensor& x, DType bounds) {
  Part<T> all = summarize<T>(x, 1);
  const double scale = scale_for(std::max(std::abs(double(all.min)), std::abs(double(all.max))));
  if (scale != 1) all = summarize<T>(x, scale);
  const double terms = std::max<int64_t>(all.finite, 1), drift = all.sum / terms;
  const double deviation = std::sqrt(std::max(all.squares / terms - drift * drift, 0.0));
  const int64_t first = all.first_nonfinite < x.count() ? all.first_nonfinite : -1;
  return {
      host_vector(bounds, {all.min, all.max}),
      host_vector(DType::float64, {(all.origin + drift) / scale, deviation / scale}),
      host_vector(DType::int64, {all.nans, x.count() - all.finite - all.nans, all.zeros, first})};
}

Tensors statistics_on_host(const Call& call, const Types& types) {
  const Tensor& x = call.inputs[0];
  if (!is_read_in_place(x)) {
    return cpu::host_device().execute({call.op, Tensors{x.device().to_host(x)}, {}}, Types(types));
  }
  return visit(measured_in(x.dtype()), [&]<Wide T>() { return statistics<T>(x, types[0].dtype); });
}

Tensors summary_kernel(GpuDevice& device, const Call& call, const Types& types) {
  Tensors outputs = statistics_on_host(call, types);
  for (Tensor& output : outputs) output = device.from_host(output);
  return outputs;
}

}  // namespace

void add_summary_kernel(KernelTable& table) {
  table["summary"] = {.run = summary_kernel, .only_moves = true};
}

}  // namespace wb::gpu
