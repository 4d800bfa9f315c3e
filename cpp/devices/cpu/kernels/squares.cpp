#include "devices/cpu/kernels/squares.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/parallel.h"
#include "devices/cpu/traversal/tile_reader.h"
#include "devices/strided.h"

namespace wb::cpu {
namespace {

// The loop is so cheap that fewer elements would not pay for waking another thread.
constexpr int64_t kChunk = 8 * kGrain;

template <class T>
concept Inexact = kKindOf<T> >= Kind::floating;

// The same elements with the widest stride first, so that a transpose is read straight through.
Tensor in_memory_order(const Tensor& x) {
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](int axis) { return x.strides()[axis]; });
  return strided::permute(x, axes);
}

// In independent lanes, so that the compiler may vectorize it.
template <class T>
double tile_squares(const T* x, int64_t length) {
  if constexpr (Complex<T>) {
    return tile_squares(reinterpret_cast<const typename T::value_type*>(x), 2 * length);
  } else {
    constexpr int kLanes = 16;
    const auto square = [&](int64_t i) {
      const auto element = convert<Computed<T>>(x[i]);
      return element * element;
    };
    Computed<T> lanes[kLanes] = {};
    int64_t i = 0;
    for (; i + kLanes <= length; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += square(i + lane);
    }
    for (; i < length; ++i) lanes[0] += square(i);
    return std::accumulate(lanes, lanes + kLanes, 0.0);
  }
}

}  // namespace

double sum_of_squares(const Tensor& unordered) {
  const Tensor x = in_memory_order(unordered);
  std::vector<double> parts(ceil_div(x.count(), kChunk));
  visit(x.dtype(), [&]<Inexact T>() {
    parallel_for(x.count(), kChunk, [&](int64_t begin, int64_t end) {
      TileReader reader(x, x.shape());
      double part = 0;
      for_tiles(begin, end, [&](int64_t at, int64_t length) {
        part += tile_squares(static_cast<const T*>(reader.read(at, length)), length);
      });
      parts[begin / kChunk] = part;
    });
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace wb::cpu
