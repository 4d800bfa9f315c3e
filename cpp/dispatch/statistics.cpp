#include "dispatch/statistics.h"

#include <cmath>

#include "core/storage.h"
#include "devices/execute.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "ops/ops.h"

namespace wb {
namespace {

Statistics measure(const Tensor& tensor) {
  const Call call{ops::summary, {&tensor, 1}, {}};
  Tensors parts = run_kernel(tensor.device(), call, infer(call));
  for (Tensor& part : parts) part = part.device().to_host(part);
  const auto bound = [&](int i) {
    return visit(parts[0].dtype(),
                 [&]<Ordered T>() { return convert<double>(host_data<T>(parts[0])[i]); });
  };
  const double* moments = host_data<double>(parts[1]);
  const int64_t* counts = host_data<int64_t>(parts[2]);
  return {bound(0), bound(1), moments[0], moments[1], counts[0], counts[1], counts[2], counts[3]};
}

// `first_nonfinite` is the place within the first component that has one.
Statistics measure_together(TensorSpan components) {
  Statistics all{INFINITY, -INFINITY, 0, 0, 0, 0, 0, -1};
  double seen = 0, spread = 0;
  for (const Tensor& component : components) {
    const Statistics one = measure(component);
    all.nans += one.nans, all.infs += one.infs, all.zeros += one.zeros;
    if (all.first_nonfinite < 0) all.first_nonfinite = one.first_nonfinite;
    const double finite = component.count() - one.nans - one.infs, step = one.mean - all.mean;
    if (finite == 0) continue;
    all.min = std::min(all.min, one.min), all.max = std::max(all.max, one.max);
    spread += finite * (one.std * one.std + step * step * seen / (seen + finite));
    seen += finite;
    all.mean += step * finite / seen;
    all.std = std::sqrt(spread / seen);
  }
  return all;
}

}  // namespace

std::optional<Statistics> Statistics::of(const Tensor& tensor) {
  if (tensor.payload().symbolic || failure_of(tensor)) return std::nullopt;
  const Tensor x = ready(tensor);
  return is_packed(x) ? measure_together(components_of(x)) : measure(x);
}

double Statistics::size() const {
  return nans > 0 ? NAN : infs > 0 ? INFINITY : std::hypot(mean, std);
}

}  // namespace wb
