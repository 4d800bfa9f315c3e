// Sliding windows. A convolution unfolds its images into patches and multiplies; pooling is direct.
#include "core/sliding.h"
#include "devices/gpu/kernels/common.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

Windows windows_over(AttrSpan attrs, const Shape& image, int64_t height, int64_t width) {
  const auto along = [](const Sliding& x) -> WindowAxis {
    return {x.stride, x.padding, x.dilation, x.size, x.taps, x.places()};
  };
  return {along({attrs, 0, image[2], height}), along({attrs, 1, image[3], width})};
}

// `element` names the function of windows.cl that gives each element of the result.
Tensor slide(const char* element, const Windows& windows, Shape shape, TensorSpan inputs) {
  GpuDevice& device = gpu_of(inputs[0]);
  const DType dtype = inputs[0].dtype();
  check_limits(shape);
  const Tensor out = device.allocate({dtype, std::move(shape)});
  const auto input = [&](size_t i) { return i < inputs.size() ? contiguous(inputs[i]) : out; };
  device.launch({"windows.cl",
                 {{"X", dtype}, {"T", dtype}, {"ELEMENT", element}, {"ARITY", std::ssize(inputs)}}},
                out.count(), out, input(0), input(1), input(2), out.count(), windows);
  return out;
}

// A convolution and its two derivatives as products, by image and by group.
class Convolution {
 public:
  Convolution(const Call& call, const Shape& image, const Shape& weight)
      : windows_(windows_over(call.attrs, image, weight[2], weight[3])),
        image_(image),
        groups_(call.attrs[3].integer()),
        filters_(weight[0] / groups_),
        depth_(weight[1] * weight[2] * weight[3]),
        places_(windows_.down.places * windows_.across.places) {}

  // Halves are widened, since these sums are rounded more than once.
  Tensor patches(const Tensor& x) const {
    return slide("unfold", windows_, {image_[0], groups_, depth_, places_}, Tensors{wide(x)});
  }
  Tensor filters(const Tensor& weight) const {
    return reshaped(wide(weight), {groups_, filters_, depth_});
  }
  Tensor responses(const Tensor& g) const {
    return reshaped(wide(g), {image_[0], groups_, filters_, places_});
  }
  Tensor folded(const Tensor& patches) const {
    return slide("fold", windows_, image_, {&patches, 1});
  }

 private:
  static Tensor wide(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

  const Windows windows_;
  const Shape image_;
  const int64_t groups_, filters_, depth_, places_;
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

template <size_t image>
Tensors pool_kernel(GpuDevice&, const Call& call, const Types& types) {
  const Dims& size = call.attrs[3].dims();
  const Windows windows = windows_over(call.attrs, call.inputs[image].shape(), size[0], size[1]);
  return only(slide(call.op.name, windows, types[0].shape, call.inputs));
}

}  // namespace

const Kernels::Part convolution_kernels([](Kernels& table) {
  table["convolve"] = {.make = convolve_kernel};
  table["convolve_to_input"] = {.make = to_input_kernel};
  table["convolve_to_weight"] = {.make = to_weight_kernel};
  table["pool_max"] = {.make = pool_kernel<0>};
  table["pool_spread"] = {.make = pool_kernel<1>};
  table["pool_pick"] = {.make = pool_kernel<1>};
});

}  // namespace wb::gpu
