#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"

namespace wb::cpu {
namespace {

void full_kernel(const Call& call, const Tensor& out) {
  out.payload().unplaced = out.rank() == 0;
  visit(out.dtype(), [&]<class T>() {
    const T value = call.attrs[1].number<T>();
    parallel_for(out.count(), kGrain, [&](int64_t begin, int64_t end) {
      std::fill(host_data<T>(out) + begin, host_data<T>(out) + end, value);
    });
  });
}

// Each element is computed from its position, so rounding errors do not add up.
template <class Number>
void fill_arange(const Tensor& out, Number start, Number step) {
  visit(out.dtype(), [&]<class T>() {
    T* to = host_data<T>(out);
    parallel_for(out.count(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) to[i] = convert<T>(start + Number(i) * step);
    });
  });
}

void arange_kernel(const Call& call, const Tensor& out) {
  const Attr &start = call.attrs[1], &step = call.attrs[2];
  if (start.is_real() || step.is_real()) {
    fill_arange(out, start.number<double>(), step.number<double>());
  } else {
    fill_arange(out, start.integer(), step.integer());
  }
}

}  // namespace

const Kernels::Part creation_kernels([](Kernels& table) {
  table["full"] = {.fill = full_kernel};
  table["arange"] = {.fill = arange_kernel};
});

}  // namespace wb::cpu
