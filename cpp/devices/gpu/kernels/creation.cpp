// Values from nothing, and from a random key. The draws are those of
// devices/cpu/kernels/random.cpp.
#include "devices/cpu/cpu_device.h"
#include "devices/gpu/kernels/building_blocks.h"

namespace wb::gpu {
namespace {

constexpr const char* kArange = R"(
KERNEL run(GLOBAL X* out, int64 out_at, int64 count, X start, X step) {
  if (ITEM >= count) return;
  const volatile X reach = ITEM * step;  // Rounded by itself, as it is on the CPU.
  out[ITEM] = start + reach;
}
)";

constexpr const char* kDraw = R"(
#define UNIT(Real, word, bits) ((Real)((word) >> (64 - bits)) / (Real)((uint64)1 << bits))

KERNEL run(GLOBAL X* out, int64 out_at, int64 count, uint64 seed, uint64 draw, uint64 low, uint64 range) {
  const uint64 block = ITEM;
  if (2 * ITEM >= count) return;
  uint32 c0 = block, c1 = block >> 32, c2 = draw, c3 = draw >> 32, k0 = seed, k1 = seed >> 32;
  for (int turn = 0; turn < 10; ++turn, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const uint64 p = (uint64)0xD2511F53u * c0, q = (uint64)0xCD9E8D57u * c2;
    c0 = (uint32)(q >> 32) ^ c1 ^ k0, c1 = q, c2 = (uint32)(p >> 32) ^ c3 ^ k1, c3 = p;
  }
  const uint64 first = (uint64)c0 << 32 | c1, second = (uint64)c2 << 32 | c3;
  out[2 * ITEM] = store_X((X_t)(ELEMENT(first, cos)));
  if (2 * ITEM + 1 < count) out[2 * ITEM + 1] = store_X((X_t)(ELEMENT(second, sin)));
}
)";

Tensors full_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor number = cpu::allocate({types[0].dtype, {}}), out = device.allocate(types[0]);
  visit(out.dtype(), [&]<class T>() { *host_data<T>(number) = call.attrs[1].number<T>(); });
  copy_into(out, device.from_host(number));
  return only(out);
}

bool counts_in_floats(const Call& call) {
  return call.attrs[1].is_real() || call.attrs[2].is_real();
}

Tensors arange_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const DType wide = counts_in_floats(call) ? DType::float64 : DType::int64;
  const Tensor out = device.allocate({wide, types[0].shape});
  visit(wide, [&]<Ordered T>() {
    device.launch(
        {kArange, wide}, [&] { return element_type("X", wide) + kArange; }, out.count(), out,
        out.count(), call.attrs[1].number<T>(), call.attrs[2].number<T>());
  });
  return only(cast(out, types[0].dtype));
}

std::string drawn(std::string_view op, DType dtype) {
  if (op == "integers") return "low + high_half(word, range)";
  if (op == "normal") {
    return "sqrt(-2 * log(1 - UNIT(double, first, 53))) * wave(6.283185307179586 * UNIT(double, "
           "second, 53))";
  }
  return joined("UNIT(X_t, word, ", significand_bits(dtype), ")");
}

Tensors draw_kernel(GpuDevice& device, const Call& call, const Types& types) {
  const Tensor key = call.inputs[0].device().to_host(call.inputs[0]);
  const int64_t* words = host_data<int64_t>(key);
  const bool has_range = kind_of(types[0].dtype) == Kind::integer;
  const int64_t low = has_range ? call.attrs[1].integer() : 0;
  const int64_t range = has_range ? call.attrs[2].integer() - low : 0;
  const Tensor out = device.allocate(types[0]);
  const auto source = [&] {
    return element_type("X", out.dtype()) +
           defined("ELEMENT(word, wave)", drawn(call.op.name, out.dtype())) + kDraw;
  };
  device.launch({&call.op, out.dtype()}, source, ceil_div(out.count(), 2), out, out.count(),
                words[0], words[key.strides()[0]], low, range);
  return only(out);
}

bool has_double(const GpuDevice& device, const Call&) { return device.driver().facts.has_double; }

}  // namespace

void add_creation_kernels(KernelTable& table) {
  table["full"] = {.run = full_kernel, .only_moves = true};
  table["arange"] = {.run = arange_kernel, .takes = [](const GpuDevice& device, const Call& call) {
                       return !counts_in_floats(call) || has_double(device, call);
                     }};
  table["uniform"] = table["integers"] = {.run = draw_kernel};
  table["normal"] = {.run = draw_kernel, .takes = has_double};
}

}  // namespace wb::gpu
