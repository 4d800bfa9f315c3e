// Kernels whose result has an element for each of a line's: softmax, standardizing and scans.
#include "devices/gpu/kernels/common.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

constexpr int64_t kScanChunk = 256;

template <bool logarithm>
Tensors softmax_kernel(GpuDevice& device, const Call& call, const Types&) {
  const Tensor& given = call.inputs[0];
  const int axis = normalize_axis(call.attrs[0].integer(), given.rank());
  const Dims order = axes_last(given.rank(), AxisSet().set(axis));
  const Lines x = Lines::along(strided::permute(given, order), given.rank() - 1);
  const Tensor out = device.allocate(x.data.type());
  const int lanes = lanes_for(x.length);
  device.launch({"softmax.cl", {{"X", out.dtype()}, {"T", out.dtype()}, {"LOGARITHM", logarithm}}},
                x.outer * lanes, out, x.data, x.outer, x.length, lanes);
  return only(strided::permute(out, inverse_permutation(order)));
}

// `more` is the tensor for the scales, or else the weight and the bias.
Tensor standardize(GpuDevice& device, const Call& call, const auto&... more) {
  const Lines x = Lines::along(call.inputs[0], call.inputs[0].rank() - 1);
  const Tensor out = device.allocate(x.data.type());
  const bool is_double = out.dtype() == DType::float64;
  const Specialization kernel{"standardize.cl",
                              {{"X", out.dtype()},
                               {"T", out.dtype()},
                               {"IS_RESCALED", sizeof...(more) == 2},
                               {"HIGH", is_double ? "0x1p384" : "0x1p48f"},
                               {"LOW", is_double ? "0x1p-256" : "0x1p-32f"}}};
  const int lanes = lanes_for(x.length);
  visit(out.dtype(), [&]<class T>() {
    device.launch(kernel, x.outer * lanes, out, x.data, x.outer, x.length, lanes,
                  call.attrs[0].number<Computed<T>>(), more...);
  });
  return out;
}

Tensors standardize_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor scales = device.allocate(types[1]);
  return {standardize(device, call, scales), scales};
}

Tensors rescaled_kernel(GpuDevice& device, const Call& call, const Types&) {
  return only(standardize(device, call, contiguous(call.inputs[1]), contiguous(call.inputs[2])));
}

Tensor scan(std::string_view op, const Lines& x) {
  GpuDevice& device = gpu_of(x.data);
  const DType dtype = x.data.dtype(), total = device.total_of(dtype);
  const Tensor out = device.allocate(x.data.type());
  const int64_t chunks = ceil_div(x.length, kScanChunk), count = x.outer * chunks * x.inner;
  const Tensor totals = chunks > 1 ? scan(op, reduce_chunks(op, x, kScanChunk, total)) : out;
  const auto [combine, start] = combination_of(op);
  device.launch(
      {"scan.cl",
       {{"X", dtype}, {"T", total}, {"COMBINE", combine}, {"START", start}, {"CHUNK", kScanChunk}}},
      count, out, x.data, totals, count, x.length, x.inner, chunks);
  return out;
}

template <bool product>
Tensors scan_kernel(GpuDevice&, const Call& call, const Types&) {
  const Tensor& x = call.inputs[0];
  const int axis = normalize_axis(call.attrs[0].integer(), x.rank());
  return only(scan(product ? "prod" : "sum", Lines::along(x, axis)));
}

}  // namespace

const Kernels::Part along_axis_kernels([](Kernels& table) {
  table["softmax"] = {.make = softmax_kernel<false>};
  table["log_softmax"] = {.make = softmax_kernel<true>};
  table["standardize"] = {.make = standardize_kernel};
  table["standardize_rescaled"] = {.make = rescaled_kernel};
  table["running_sum"] = {.make = scan_kernel<false>};
  table["running_product"] = {.make = scan_kernel<true>};
});

}  // namespace wb::gpu
