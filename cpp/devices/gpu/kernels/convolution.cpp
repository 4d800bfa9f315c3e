// Sliding windows. A convolution unfolds its images into patches and multiplies; pooling is direct.
#include "core/sliding.h"
#include "devices/gpu/kernels/building_blocks.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

struct Axis {
  int64_t stride, padding, dilation, size, taps, places;
};

struct Windows {
  Windows(AttrSpan attrs, const Shape& image, int64_t height, int64_t width)
      : down(along(Sliding(attrs, 0, image[2], height))),
        across(along(Sliding(attrs, 1, image[3], width))) {}

  int64_t taps() const { return down.taps * across.taps; }
  int64_t places() const { return down.places * across.places; }

  static Axis along(const Sliding& x) {
    return {x.stride, x.padding, x.dilation, x.size, x.taps, x.places()};
  }

  Axis down, across;
};

// Pixels and places are counted over all the planes. Both functions give -1 for none.
constexpr const char* kWindows = R"(
typedef struct { int64 stride, padding, dilation, size, taps, places; } Axis;
typedef struct { Axis down, across; } Windows;
#define TAPS (w.down.taps * w.across.taps)
#define PLACES (w.down.places * w.across.places)
#define PIXELS (w.down.size * w.across.size)
#define EACH_TAP for (int64 tap = 0; tap < TAPS; ++tap)

FUNCTION int64 source(const Axis a, int64 place, int64 tap) {
  const int64 at = place * a.stride + tap * a.dilation - a.padding;
  return at < a.size ? at : -1;
}
FUNCTION int64 pixel_under(const Windows w, int64 place, int64 tap) {
  const int64 row = source(w.down, place / w.across.places % w.down.places, tap / w.across.taps);
  const int64 column = source(w.across, place % w.across.places, tap % w.across.taps);
  return row < 0 || column < 0 ? -1 : place / PLACES * PIXELS + row * w.across.size + column;
}
FUNCTION int64 reaching(const Axis a, int64 at, int64 tap) {
  const int64 reach = at + a.padding - tap * a.dilation;
  return reach % a.stride == 0 && reach / a.stride < a.places ? reach / a.stride : -1;
}
FUNCTION int64 place_over(const Windows w, int64 pixel, int64 tap) {
  const int64 row = reaching(w.down, pixel / w.across.size % w.down.size, tap / w.across.taps);
  const int64 column = reaching(w.across, pixel % w.across.size, tap % w.across.taps);
  return row < 0 || column < 0 ? -1 : pixel / PIXELS * PLACES + row * w.across.places + column;
}

#define A(i) load_X(a[a_at + (i)])
#define B(i) load_X(b[b_at + (i)])
#define C(i) load_X(c[c_at + (i)])
#define IS_TIED(pixel, place) (B(pixel) == C(place) || B(pixel) != B(pixel))
#define TIES(place)                                          \
  T ties = 0;                                                \
  EACH_TAP {                                                 \
    const int64 other = pixel_under(w, place, tap);          \
    ties += other >= 0 && IS_TIED(other, place);             \
  }

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* a, int64 a_at, GLOBAL const X* b, int64 b_at,
           GLOBAL const X* c, int64 c_at, int64 count, const Windows w) {
  if (ITEM >= count) return;
  T result = 0;
)";

// The bodies, each for one element of the result. Patches are (planes, taps, places).
constexpr const char* kUnfold = R"(
  const int64 place = ITEM / PLACES / TAPS * PLACES + ITEM % PLACES;
  const int64 pixel = pixel_under(w, place, ITEM / PLACES % TAPS);
  if (pixel >= 0) result = A(pixel);
)";
constexpr const char* kFold = R"(
  EACH_TAP {
    const int64 place = place_over(w, ITEM, tap);
    if (place >= 0) result += A((place / PLACES * TAPS + tap) * PLACES + place % PLACES);
  }
)";
constexpr const char* kLargest = R"(
  result = LOWEST;
  EACH_TAP {
    const int64 pixel = pixel_under(w, ITEM, tap);
    if (pixel >= 0) result = wb_maximum(result, A(pixel));
  }
)";
constexpr const char* kSpread = R"(
  EACH_TAP {
    const int64 place = place_over(w, ITEM, tap);
    if (place < 0 || !IS_TIED(ITEM, place)) continue;
    TIES(place)
    result += A(place) / ties;
  }
)";
constexpr const char* kPick = R"(
  TIES(ITEM)
  EACH_TAP {
    const int64 pixel = pixel_under(w, ITEM, tap);
    if (pixel >= 0 && IS_TIED(pixel, ITEM)) result += A(pixel) / ties;
  }
)";

Tensor slide(const char* body, const Windows& windows, Shape shape, TensorSpan inputs) {
  GpuDevice& device = gpu_of(inputs[0]);
  const DType dtype = inputs[0].dtype();
  check_limits(shape);
  const Tensor out = device.allocate({dtype, std::move(shape)});
  const auto input = [&](size_t i) { return i < inputs.size() ? contiguous(inputs[i]) : out; };
  const auto source = [&] {
    return element_type("X", dtype) + arithmetic(dtype) + kWindows + body +
           "  out[ITEM] = store_X(result);\n}\n";
  };
  device.launch({body, dtype}, source, out.count(), out, input(0), input(1), input(2), out.count(),
                windows);
  return out;
}

// The three faces of a convolution as products, by image and by group.
class Convolution {
 public:
  Convolution(const Call& call, const Shape& image, const Shape& weight)
      : windows_(call.attrs, image, weight[2], weight[3]),
        image_(image),
        groups_(call.attrs[3].integer()),
        filters_(weight[0] / groups_),
        depth_(weight[1] * windows_.taps()) {}

  // Halves are widened, since these sums are rounded more than once.
  Tensor patches(const Tensor& x) const {
    return slide(kUnfold, windows_, {image_[0], groups_, depth_, windows_.places()},
                 Tensors{wide(x)});
  }
  Tensor filters(const Tensor& weight) const {
    return reshaped(wide(weight), {groups_, filters_, depth_});
  }
  Tensor responses(const Tensor& g) const {
    return reshaped(wide(g), {image_[0], groups_, filters_, windows_.places()});
  }
  Tensor folded(const Tensor& patches) const {
    return slide(kFold, windows_, image_, {&patches, 1});
  }

 private:
  static Tensor wide(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

  const Windows windows_;
  const Shape image_;
  const int64_t groups_, filters_, depth_;
};

Tensor transposed(const Tensor& x) {
  return strided::permute(x, axes_last(x.rank(), AxisSet().set(x.rank() - 2)));
}

Tensors finished(const Tensor& x, const Types& types) {
  return only(reshaped(cast(x, types[0].dtype), types[0].shape));
}

Tensors convolve_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Tensor &x = call.inputs[0], &weight = call.inputs[1];
  const Convolution as(call, x.shape(), weight.shape());
  return finished(multiply(as.filters(weight), as.patches(x)), types);
}

Tensors to_input_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Tensor &g = call.inputs[0], &weight = call.inputs[1];
  const Convolution as(call, types[0].shape, weight.shape());
  return finished(as.folded(multiply(transposed(as.filters(weight)), as.responses(g))), types);
}

Tensors to_weight_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Tensor &g = call.inputs[0], &x = call.inputs[1];
  const Convolution as(call, x.shape(), types[0].shape);
  const Tensor by_image = multiply(as.responses(g), transposed(as.patches(x)));
  return finished(reduce("sum", Lines::along(by_image, 0), by_image.dtype()), types);
}

template <const char* const& body, size_t image>
Tensors pool_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Dims& size = call.attrs[3].dims();
  const Windows windows(call.attrs, call.inputs[image].shape(), size[0], size[1]);
  return only(slide(body, windows, types[0].shape, call.inputs));
}

}  // namespace

void add_convolution_kernels(KernelTable& table) {
  table["convolve"] = {.run = convolve_kernel};
  table["convolve_to_input"] = {.run = to_input_kernel};
  table["convolve_to_weight"] = {.run = to_weight_kernel};
  table["pool_max"] = {.run = pool_kernel<kLargest, 0>};
  table["pool_spread"] = {.run = pool_kernel<kSpread, 1>};
  table["pool_pick"] = {.run = pool_kernel<kPick, 1>};
}

}  // namespace wb::gpu
