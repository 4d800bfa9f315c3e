// Max pooling and the two maps that make up its derivatives, a plane at a time.
#include <algorithm>
#include <limits>
#include <vector>

#include "core/parallel.h"
#include "devices/cpu/copy.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/taps.h"

namespace wb::cpu {
namespace {

Taps taps_over(const Call& call, const Tensor& image) {
  return {call.attrs, image.shape(), call.attrs[3].dims()[0], call.attrs[3].dims()[1]};
}

void for_planes(const Tensor& image, const Taps& taps, const auto& body) {
  parallel_for(image.shape()[0] * image.shape()[1], grain_for(2 * taps.count() * taps.places()),
               body);
}

void max_kernel(const Call& call, const Tensor& out) {
  const Tensor image = contiguous(call.inputs[0]);
  const Taps taps = taps_over(call, image);
  visit(out.dtype(), [&]<Real T>() {
    for_planes(image, taps, [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const T* x = host_data<T>(image) + plane * taps.pixels();
        T* best = host_data<T>(out) + plane * taps.places();
        std::fill_n(best, taps.places(), -std::numeric_limits<T>::infinity());
        taps.walk([=](int64_t, int64_t place, int64_t pixel) {
          const T value = x[pixel], so_far = best[place];
          best[place] = ((value > so_far) | (value != value)) ? value : so_far;
        });
      }
    });
  });
}

template <bool ToImage>
void tie_kernel(const Call& call, const Tensor& out) {
  const Tensor flow = contiguous(call.inputs[0]), image = contiguous(call.inputs[1]);
  const Tensor maxima = contiguous(call.inputs[2]);
  const Taps taps = taps_over(call, image);
  const int64_t pixels = taps.pixels(), places = taps.places();
  visit(out.dtype(), [&]<Real T>() {
    for_planes(image, taps, [&](int64_t begin, int64_t end) {
      std::vector<T> scratch(places);
      T* share = scratch.data();
      for (int64_t plane = begin; plane < end; ++plane) {
        const T* x = host_data<T>(image) + plane * pixels;
        const T* best = host_data<T>(maxima) + plane * places;
        const T* from = host_data<T>(flow) + plane * (ToImage ? places : pixels);
        T* to = host_data<T>(out) + plane * (ToImage ? pixels : places);
        const auto if_tied = [=](int64_t place, int64_t pixel, T amount) {
          return ((x[pixel] == best[place]) | (x[pixel] != x[pixel])) ? amount : 0;
        };

        std::fill_n(share, places, 0);
        taps.walk([=](int64_t, int64_t place, int64_t pixel) {
          share[place] += if_tied(place, pixel, 1);
        });
        for (int64_t i = 0; i < places; ++i) share[i] = (ToImage ? from[i] : 1) / share[i];

        std::fill_n(to, ToImage ? pixels : places, 0);
        taps.walk([=](int64_t, int64_t place, int64_t pixel) {
          const T amount = ToImage ? share[place] : share[place] * from[pixel];
          to[ToImage ? pixel : place] += if_tied(place, pixel, amount);
        });
      }
    });
  });
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  table["pool_max"] = {.fill = max_kernel, .widens = true};
  table["pool_spread"] = {.fill = tie_kernel<true>, .widens = true};
  table["pool_pick"] = {.fill = tie_kernel<false>, .widens = true};
}

}  // namespace wb::cpu
