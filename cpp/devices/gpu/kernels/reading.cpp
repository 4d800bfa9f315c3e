#include "devices/gpu/kernels/reading.h"

#include "devices/cpu/cpu_device.h"
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

constexpr int64_t kFewestInPlace = 16384;  // Elements. Fewer are copied faster than launched on.
constexpr int64_t kMaxReaders = 1 << 18, kFewestEach = 64;

constexpr const char* kReading = R"(
typedef struct { int64 rank, sizes[AXES], strides[AXES]; } Axes;

FUNCTION int64 place_of(const Axes axes, int64 position) {
  int64 place = 0;
  #pragma unroll
  for (int axis = 0; axis < AXES; ++axis) {
    if (axis + 1 >= axes.rank) return place + position * axes.strides[axis];
    place += position % axes.sizes[axis] * axes.strides[axis];
    position /= axes.sizes[axis];
  }
  return place;
}
FUNCTION int is_finite(T x) { return x - x == 0; }
)";

// A NaN counts even when the other part is infinite.
constexpr const char* kMagnitude = R"(
typedef struct { Real real, imag; } X;
FUNCTION T measure(X z) {
  return z.real != z.real || z.imag != z.imag ? z.real + z.imag : hypot(T(z.real), T(z.imag));
}
)";

// A block is shared among `parts` threads, and each gives the most extreme of what it read.
constexpr const char* kExtremes = R"(
typedef struct { int64 along[AXES]; } Steps;

FUNCTION int beats(T a, T b, double centre) {
  const double ours = fabs((double)a - centre), theirs = fabs((double)b - centre);
  return b == b && (a != a || ours > theirs || (ours == theirs && a > b));
}

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Axes whole,
           const Steps steps, int64 cells, int64 parts, double centre) {
  if (ITEM >= cells * parts) return;
  Axes block = whole;
  int64 count = 1, cell = ITEM / parts;
  for (int axis = 0; axis < whole.rank; ++axis) {
    const int64 size = whole.sizes[axis], step = steps.along[axis];
    const int64 across = (size + step - 1) / step, start = cell % across * step;
    block.sizes[axis] = start + step < size ? step : size - start;
    count *= block.sizes[axis], cell /= across, x_at += start * whole.strides[axis];
  }
  X best = x[x_at];
  for (int64 i = ITEM % parts; i < count; i += parts) {
    const X other = x[x_at + place_of(block, i)];
    if (beats(measure(other), measure(best), centre)) best = other;
  }
  out[ITEM] = best;
}
)";

// Each thread has a column of the counts to itself.
constexpr const char* kHistogram = R"(
KERNEL run(GLOBAL int64* counts, int64 counts_at, GLOBAL const X* x, int64 x_at, const Axes axes,
           int64 count, int64 threads, GLOBAL const double* edges, int64 edges_at, int64 bins) {
  if (ITEM >= threads) return;
  for (int64 bin = 0; bin < bins; ++bin) counts[bin * threads + ITEM] = 0;
  for (int64 i = ITEM; i < count; i += threads) {
    const T value = measure(x[x_at + place_of(axes, i)]);
    int64 bin = 0;
    for (int64 last = bins - 1; bin < last;) {
      const int64 middle = (bin + last) / 2;
      if ((double)value < edges[middle]) last = middle;
      else bin = middle + 1;
    }
    counts[bin * threads + ITEM] += is_finite(value);
  }
}
)";

// Each thread gives how far from `start` its first match is, or else `count`.
constexpr const char* kFind = R"(
KERNEL run(GLOBAL int64* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Axes axes,
           int64 count, int64 threads, int64 start, T sought) {
  if (ITEM >= threads) return;
  int64 i = ITEM;
  for (; i < count; i += threads) {
    const T value = measure(x[x_at + place_of(axes, start + i - (start + i < count ? 0 : count))]);
    if (is_finite(sought) ? value == sought
                          : !is_finite(value) && (value != value) == (sought != sought)) break;
  }
  out[ITEM] = i < count ? i : count;
}
)";

Tensor extremes_on_device(const Tensor& x, std::span<const int64_t> step, double centre) {
  GpuDevice& device = gpu_of(x);
  Shape shape = x.shape();
  std::array<int64_t, kMaxAxes> steps{};
  int64_t block = 1;
  for (int axis = x.rank() - 1, kept = 0; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    block *= steps[kept++] = std::min(step[axis], shape[axis]);
    shape[axis] = ceil_div(shape[axis], steps[kept - 1]);
  }
  const int64_t cells = shape.count();
  const int64_t parts = std::max<int64_t>(std::min(block / kFewestEach, kMaxReaders / cells), 1);
  const Tensor out = device.allocate({x.dtype(), {cells, parts}});
  device.launch(
      {kExtremes, x.dtype()}, [&] { return reading(x.dtype()) + kExtremes; }, out.count(), out, x,
      Axes::of(x), steps, cells, parts, centre);
  const int64_t rows[] = {1, parts};
  return reshaped(parts == 1 ? out : extremes_on_device(out, rows, centre), shape);
}

}  // namespace

bool is_read_in_place(const Tensor& x) {
  if (!dynamic_cast<Buffer*>(&x.payload()) || !gpu_of(x).driver().facts.has_double) return false;
  const bool is_broadcast =
      x.type().nbytes() > x.payload().nbytes();  // So there is little to copy.
  return x.count() >= kFewestInPlace && !is_broadcast &&
         x.rank() - std::ranges::count(x.shape(), 1) <= kMaxAxes;
}

DType measured_in(DType dtype) {
  return is_inexact(dtype) ? DType::float64 : dtype == DType::uint64 ? dtype : DType::int64;
}

Tensor extremes(const Tensor& x, std::span<const int64_t> step, double centre) {
  return gpu_of(x).to_host(extremes_on_device(x, step, centre));
}

Tensor histogram(const Tensor& x, std::span<const double> edges) {
  constexpr int64_t kMaxCounts = 1 << 21;
  GpuDevice& device = gpu_of(x);
  const Tensor given = cpu::allocate({DType::float64, {std::ssize(edges)}});
  std::ranges::copy(edges, host_data<double>(given));
  const int64_t bins = given.count() + 1;
  const int64_t threads = std::min(readers_for(x), ceil_div(kMaxCounts, bins));
  const Tensor counts = device.allocate({DType::int64, {bins, threads}});
  device.launch(
      {kHistogram, x.dtype()}, [&] { return reading(x.dtype()) + kHistogram; }, threads, counts, x,
      Axes::merged(x), x.count(), threads, device.from_host(given), bins);
  return device.to_host(reshaped(reduce("sum", Lines::along(counts, 1), DType::int64), {bins}));
}

int64_t find(const Tensor& x, const Tensor& sought, int64_t start) {
  GpuDevice& device = gpu_of(x);
  const int64_t count = x.count(), threads = readers_for(x);
  const Tensor nearest = device.allocate({DType::int64, {threads}});
  std::array<std::byte, 8> bytes;
  std::copy_n(host_data(sought), bytes.size(), bytes.begin());
  device.launch(
      {kFind, x.dtype()}, [&] { return reading(x.dtype()) + kFind; }, threads, nearest, x,
      Axes::merged(x), count, threads, start, bytes);
  const Tensor least = device.to_host(reduce("min", Lines::along(nearest, 0), DType::int64));
  const int64_t distance = *host_data<int64_t>(least);
  return distance < count ? (start + distance) % count : -1;
}

Axes Axes::of(const Tensor& x) {
  Axes axes{};
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (x.shape()[axis] == 1) continue;
    axes.sizes[axes.rank] = x.shape()[axis];
    axes.strides[axes.rank++] = x.strides()[axis];
  }
  return axes;
}

Axes Axes::merged(const Tensor& x) {
  const Tensor flat = strided::reshape(x, {x.count()});
  return of(flat ? flat : x);
}

std::string reading(DType dtype) {
  const std::string element =
      is_complex(dtype) ? element_type("Real", real_dtype(dtype)) + kMagnitude
                        : element_type("X", dtype) + defined("measure(x)", "T(load_X(x))");
  return arithmetic(measured_in(dtype)) + element + defined("AXES", kMaxAxes) + kReading;
}

int64_t readers_for(const Tensor& x) {
  return std::min(ceil_div(x.count(), kFewestEach), kMaxReaders);
}

}  // namespace wb::gpu
