#include "dispatch/figures.h"

#include <cmath>

#include "core/storage.h"
#include "devices/device.h"
#include "dispatch/apply.h"

namespace wb {

Figures Figures::of(const Tensor& tensor) {
  static const Op& summary = find_op("summary");
  Tensors parts = execute({summary, {&tensor, 1}, {}});
  for (Tensor& part : parts) part = part.device().to_host(part);
  const auto bound = [&](int i) {
    return visit(parts[0].dtype(),
                 [&]<Ordered T>() { return convert<double>(host_data<T>(parts[0])[i]); });
  };
  const double* moments = host_data<double>(parts[1]);
  const int64_t* counts = host_data<int64_t>(parts[2]);
  return {bound(0), bound(1), moments[0], moments[1], counts[0], counts[1], counts[2], counts[3]};
}

double Figures::size() const {
  return nans > 0 ? NAN : infs > 0 ? INFINITY : std::hypot(mean, std);
}

}  // namespace wb
