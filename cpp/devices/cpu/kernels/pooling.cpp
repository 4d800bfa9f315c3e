// Max pooling and the two maps that make up its derivatives, a plane at a time.
#include <algorithm>
#include <limits>
#include <vector>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/taps.h"

namespace wb::cpu {
namespace {

Taps taps_over(const Call& call, const Tensor& image) {
  return {call.attrs, image.shape(), call.attrs[3].dims()[0], call.attrs[3].dims()[1]};
}

void for_planes(const Tensor& image, const Taps& taps, const auto& body) {
  parallel_for(image.shape()[0] * image.shape()[1], grain_for(2 * taps.count() * taps.places()),
               body);
}

template <Real T>
bool is_tied(T pixel, T best) {
  return (pixel == best) | (pixel != pixel);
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

bool halves_each_side(const Taps& taps) {
  const auto halves = [](const Sliding& along) {
    return along.taps == 2 && along.stride == 2 && along.padding == 0 && along.dilation == 1;
  };
  return halves(taps.down) && halves(taps.across);
}

// The usual window, whose four pixels fit in registers and belong to no other.
template <Real T>
void spread_over_squares(const Taps& taps, const T* x, const T* best, const T* from, T* to) {
  const int64_t width = taps.across.places(), line = taps.across.size;
  for (int64_t row = 0; row < taps.down.places(); ++row) {
    WB_INDEPENDENT
    for (int64_t i = 0; i < width; ++i) {
      const int64_t place = row * width + i, corner = 2 * (row * line + i);
      const int64_t pixels[] = {corner, corner + 1, corner + line, corner + line + 1};
      T ties[4];
      for (int k = 0; k < 4; ++k) ties[k] = is_tied(x[pixels[k]], best[place]) ? T(1) : T(0);
      const T share = from[place] / (ties[0] + ties[1] + ties[2] + ties[3]);
      for (int k = 0; k < 4; ++k) to[pixels[k]] = ties[k] != 0 ? share : 0;
    }
  }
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
          return is_tied(x[pixel], best[place]) ? amount : 0;
        };
        std::fill_n(to, ToImage ? pixels : places, 0);
        if (ToImage && halves_each_side(taps)) {
          spread_over_squares(taps, x, best, from, to);
          continue;
        }

        std::fill_n(share, places, 0);
        taps.walk([=](int64_t, int64_t place, int64_t pixel) {
          share[place] += if_tied(place, pixel, 1);
        });
        for (int64_t i = 0; i < places; ++i) share[i] = (ToImage ? from[i] : 1) / share[i];

        taps.walk([=](int64_t, int64_t place, int64_t pixel) {
          const T amount = ToImage ? share[place] : share[place] * from[pixel];
          to[ToImage ? pixel : place] += if_tied(place, pixel, amount);
        });
      }
    });
  });
}

}  // namespace

const Kernels::Part pooling_kernels([](Kernels& table) {
  table["pool_max"] = {.fill = max_kernel, .widens = true};
  table["pool_spread"] = {.fill = tie_kernel<true>, .widens = true};
  table["pool_pick"] = {.fill = tie_kernel<false>, .widens = true};
});

}  // namespace wb::cpu
