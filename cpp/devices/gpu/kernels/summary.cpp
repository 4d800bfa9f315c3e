// What a view's header says of a tensor, without bringing the tensor to the host.
#include <cmath>

#include "devices/cpu/cpu_device.h"
#include "devices/gpu/kernels/common.h"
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

template <class T>
Part<T> summarize(const Tensor& x, double scale) {
  GpuDevice& device = gpu_of(x);
  const auto pass = [&](int64_t groups, const Tensor& parts, int64_t earlier) {
    const Tensor out = device.allocate({DType::uint8, {groups, sizeof(Part<T>)}});
    const int64_t threads = groups * kGroupSize;
    device.launch(measuring("summary.cl", x), threads, out, x, merged_axes(x), x.count(), threads,
                  scale, parts ? parts : out, earlier);
    return out;
  };
  const int64_t groups = ceil_div(threads_for(x), kGroupSize);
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
