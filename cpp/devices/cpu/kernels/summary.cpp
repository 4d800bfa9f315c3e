// Everything a view's header says of a tensor, from one pass over its memory and with no copy.
#include <cmath>
#include <limits>

#include "core/host.h"
#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/tile_reader.h"

namespace wb::cpu {
namespace {

// What is summarized of an element: itself, or of a complex one its magnitude.
template <class T>
auto measure(T x) {
  if constexpr (Complex<T>) {
    return x != x ? NAN : std::abs(std::complex<double>(x));
  } else {
    return convert<Computed<T>>(x);
  }
}

template <class T>
struct Summary {
  // Of the finite elements. A deviation is kept, as a variance would overflow long before them.
  T min = std::numeric_limits<T>::max(), max = std::numeric_limits<T>::lowest();
  double mean = 0, deviation = 0;
  int64_t finite = 0;
  int64_t nans = 0, infs = 0, zeros = 0, first_nonfinite = -1;

  // `later` summarizes elements that come after these.
  void merge(const Summary& later) {
    nans += later.nans, infs += later.infs, zeros += later.zeros;
    if (first_nonfinite < 0) first_nonfinite = later.first_nonfinite;
    if (later.finite == 0) return;
    min = std::min(min, later.min), max = std::max(max, later.max);
    finite += later.finite;
    const double share = static_cast<double>(later.finite) / finite, rest = 1 - share;
    const double half_gap = later.mean / 2 - mean / 2;
    deviation = std::hypot(std::sqrt(rest) * deviation, std::sqrt(share) * later.deviation,
                           std::sqrt(rest * share) * 2 * half_gap);
    mean = mean + share * half_gap + share * half_gap;
  }
};

// The mean of `term(i)`, in independent lanes so that the compiler may vectorize it.
double average(int64_t count, const auto& term) {
  constexpr int kLanes = 8;
  double lanes[kLanes] = {}, total = 0;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
  }
  for (; i < count; ++i) total += term(i);
  for (double lane : lanes) total += lane;
  return total / count;
}

// The tile is in the L1 cache, so its second and third reading cost no memory traffic.
template <class T, class Element>
Summary<T> summarize_tile(const Element* x, int64_t begin, int64_t length) {
  Summary<T> tile;
  double finite[kTile];
  for (int64_t i = 0; i < length; ++i) {
    const T value = measure(x[i]);
    if (value - value == 0) [[likely]] {
      tile.min = std::min(tile.min, value), tile.max = std::max(tile.max, value);
      tile.zeros += value == 0;
      finite[tile.finite++] = static_cast<double>(value);
    } else {
      ++(value != value ? tile.nans : tile.infs);
      if (tile.first_nonfinite < 0) tile.first_nonfinite = begin + i;
    }
  }
  if (tile.finite == 0) return tile;

  // Scaled by a power of two, which is exact, so that no sum or square leaves float64's range.
  const double size = std::max(std::abs(double(tile.min)), std::abs(double(tile.max)));
  const double scale = std::ldexp(1.0, size > 0 ? -std::clamp(std::ilogb(size), -1000, 1000) : 0);
  // Measured from the first element, so that a constant tensor has a deviation of exactly zero.
  const double origin = finite[0] * scale;
  const double shift = average(tile.finite, [&](int64_t i) { return finite[i] * scale - origin; });
  const double variance = average(tile.finite, [&](int64_t i) {
    const double distance = finite[i] * scale - origin - shift;
    return distance * distance;
  });
  tile.mean = (origin + shift) / scale;
  tile.deviation = std::sqrt(variance) / scale;
  return tile;
}

template <class Element, class T = decltype(measure(Element()))>
Summary<T> summarize(const Tensor& x) {
  // Rounds of fixed size bound the partial results, since a broadcast view can be of any size.
  constexpr int64_t kRound = 1024 * kGrain;
  Summary<T> whole;
  for (int64_t start = 0; start < x.count(); start += kRound) {
    const int64_t count = std::min(kRound, x.count() - start);
    std::vector<Summary<T>> parts(ceil_div(count, kGrain));
    parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
      TileReader reader(x, x.shape());
      Summary<T> part;
      for_tiles(start + begin, start + end, [&](int64_t at, int64_t length) {
        part.merge(
            summarize_tile<T>(static_cast<const Element*>(reader.read(at, length)), at, length));
      });
      parts[begin / kGrain] = part;
    });
    for (const Summary<T>& part : parts) whole.merge(part);
    host::poll();
  }
  return whole;
}

Tensors summary_kernel(const Call& call, Types&& types) {
  const Tensor& x = call.inputs[0];
  return visit(x.dtype(), [&]<class T>() -> Tensors {
    const auto all = summarize<T>(x);
    return {vector_of(types[0].dtype, {all.min, all.max}),
            vector_of(DType::float64, {all.mean, all.deviation}),
            vector_of(DType::int64, {all.nans, all.infs, all.zeros, all.first_nonfinite})};
  });
}

}  // namespace

const Kernels::Part summary_kernels([](Kernels& table) {
  table["summary"] = {.make = summary_kernel};
});

}  // namespace wb::cpu
