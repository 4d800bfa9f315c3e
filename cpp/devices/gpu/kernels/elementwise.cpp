// Elementwise ops, casts and copies: one kernel over broadcast, strided operands.
#include <array>
#include <cstring>

#include "devices/cpu/cpu_device.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/gpu/kernels/building_blocks.h"

namespace wb::gpu {
namespace {

constexpr size_t kMaxInputs = 3;
constexpr int kPack = 4;

// Axes are innermost first, and merged where they can be. Operand 0 is the result.
struct Walk {
  int64_t count, rank, is_wide;
  int64_t sizes[kMaxAxes], strides[1 + kMaxInputs][kMaxAxes], offsets[1 + kMaxInputs];
  int64_t is_number[1 + kMaxInputs];
};

// A thread takes four elements. They are neighbours, loaded at once, where the layouts allow.
constexpr const char* kMap = R"(
typedef struct {
  int64 count, rank, is_wide;
  int64 sizes[AXES], strides[4][AXES], offsets[4];
  int64 is_number[4];
} Walk;

#define PACK_OF(S) typedef struct ALIGNED(sizeof(S) < 4 ? 4 * sizeof(S) : 16) { S at[4]; } S##_pack;
#define DECLARE_PACK(S, name, i) PACK_OF(S)
#define PARAMETER(S, name, i) , GLOBAL const S* name##_data, S name##_number
#define START(S, name, i) Index name##_at = walk.offsets[i];
#define ADVANCE(S, name, i) name##_at += place * (Index)walk.strides[i][axis];
#define LOCATE(item)                                                               \
  START(Out, out, 0) INPUTS(START)                                                 \
  Index rest = item;                                                               \
  _Pragma("unroll") for (int axis = 0; axis < AXES; ++axis) {                      \
    const bool is_last = axis + 1 >= walk.rank;                                    \
    const Index above = is_last ? 0 : rest / (Index)walk.sizes[axis];              \
    const Index place = rest - above * (Index)walk.sizes[axis];                    \
    ADVANCE(Out, out, 0) INPUTS(ADVANCE)                                           \
    if (is_last) break;                                                            \
    rest = above;                                                                  \
  }
#define ONE(S, name, i) (walk.is_number[i] ? name##_number : name##_data[name##_at])
#define READ_ONE(S, name, i) const S##_t name = load_##S(ONE(S, name, i));
#define READ_PACK(S, name, i)                                                      \
  S##_pack name##_pack;                                                            \
  if (walk.strides[i][0]) name##_pack = *(GLOBAL const S##_pack*)(name##_data + name##_at); \
  else name##_pack.at[0] = name##_pack.at[1] = name##_pack.at[2] = name##_pack.at[3] = ONE(S, name, i);
#define FROM_PACK(S, name, i) const S##_t name = load_##S(name##_pack.at[k]);

PACK_OF(Out) INPUTS(DECLARE_PACK)

KERNEL run(const Walk walk, GLOBAL Out* out INPUTS(PARAMETER)) {
  if (walk.is_wide && 4 * ITEM + 4 <= walk.count) {
    LOCATE(4 * ITEM)
    INPUTS(READ_PACK)
    Out_pack result;
    #pragma unroll
    for (int k = 0; k < 4; ++k) {
      INPUTS(FROM_PACK)
      result.at[k] = store_Out(FORMULA);
    }
    *(GLOBAL Out_pack*)(out + out_at) = result;
    return;
  }
  #pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    const int64 item = walk.is_wide ? 4 * ITEM + k : (4 * GROUP + k) * GROUP_SIZE + THREAD;
    if (item >= walk.count) return;
    LOCATE(item)
    INPUTS(READ_ONE)
    out[out_at] = store_Out(FORMULA);
  }
}
)";

Walk walk_over(const Tensor& out, TensorSpan inputs) {
  Walk walk{.count = out.count(), .rank = 0};
  const size_t operands = 1 + inputs.size();
  const auto operand = [&](size_t i) -> const Tensor& { return i == 0 ? out : inputs[i - 1]; };
  for (int from_end = 1; from_end <= out.rank(); ++from_end) {
    const int64_t size = out.shape()[out.rank() - from_end], last = walk.rank - 1;
    if (size == 1) continue;
    int64_t strides[1 + kMaxInputs];
    bool merges = walk.rank > 0;
    for (size_t i = 0; i < operands; ++i) {
      const int axis = operand(i).rank() - from_end;
      strides[i] = axis >= 0 && operand(i).shape()[axis] > 1 ? operand(i).strides()[axis] : 0;
      merges = merges && strides[i] == walk.strides[i][last] * walk.sizes[last];
    }
    if (merges) {
      walk.sizes[last] *= size;
      continue;
    }
    if (walk.rank == kMaxAxes)
      fail(ErrorKind::value, "a GPU kernel walks ", kMaxAxes, " axes at most");
    for (size_t i = 0; i < operands; ++i) walk.strides[i][walk.rank] = strides[i];
    walk.sizes[walk.rank++] = size;
  }

  walk.is_wide = walk.strides[0][0] == 1 && (walk.rank == 1 || walk.sizes[0] % kPack == 0);
  for (size_t i = 0; i < operands; ++i) {
    walk.offsets[i] = operand(i).layout().offset;
    walk.is_number[i] = buffer_of(operand(i)).is_number;
    if (walk.strides[i][0] == 0) continue;
    walk.is_wide &= walk.strides[i][0] == 1 && walk.offsets[i] % kPack == 0;
    for (int axis = 1; axis < walk.rank; ++axis) walk.is_wide &= walk.strides[i][axis] % kPack == 0;
  }
  return walk;
}

// The dtypes that a kernel is built for, the result's first, and what makes its formula.
using Signature = std::array<DType, 1 + kMaxInputs>;

void map(const void* family, const Signature& dtypes, const auto& formula, const Tensor& out,
         TensorSpan inputs) {
  if (out.count() == 0) return;
  const Walk walk = walk_over(out, inputs);
  const bool is_long = is_huge(out) || std::ranges::any_of(inputs, is_huge);

  const Argument result{&buffer_of(out).address(), sizeof(Address)};
  GpuDevice::Arguments arguments{{&walk, sizeof(walk)}, result};
  for (const Tensor& x : inputs) {
    Buffer& buffer = buffer_of(x);
    arguments.push_back(buffer.is_number ? result : Argument{&buffer.address(), sizeof(Address)});
    arguments.push_back(number_of(x));
  }
  const auto source = [&] {
    std::string text = element_type("Out", dtypes[0]), list;
    for (size_t i = 0; i < inputs.size(); ++i) {
      text += element_type(std::string(1, "XYZ"[i]), dtypes[i + 1]);
      list += joined(" EACH(", "XYZ"[i], ", ", "xyz"[i], ", ", i + 1, ")");
    }
    return text + defined("INPUTS(EACH)", list) + defined("AXES", kMaxAxes) +
           defined("Index", is_long ? "int64" : "int") + formula() + kMap;
  };
  gpu_of(out).launch_with({family, dtypes[0], dtypes[1], is_long}, source,
                          ceil_div(walk.count, kPack * kGroupSize) * kGroupSize, arguments);
}

void fill_by_formula(GpuDevice&, const Call& call, const Tensor& out) {
  const DType dtype = call.inputs[0].dtype();
  const auto formula = [&] {
    return arithmetic(dtype) + defined("FORMULA", translated(formulas().at(&call.op), dtype));
  };
  map(&call.op, {out.dtype(), dtype, dtype}, formula, out, call.inputs);
}

void fill_where(GpuDevice&, const Call& call, const Tensor& out) {
  const DType moved = same_size(out.dtype());
  map(
      &call.op, {moved, DType::boolean, moved, moved},
      [] { return defined("FORMULA", "x ? y : z"); }, out, call.inputs);
}

template <auto fill>
Tensors filled(GpuDevice& device, const Call& call, const Types& types) {
  Tensor out = device.allocate(types[0]);
  fill(device, call, out);
  return only(std::move(out));
}

bool takes_formula(const GpuDevice&, const Call& call) {
  return has_formula(call.op, call.inputs[0].dtype());
}

std::string converting(DType from, DType to) {
  const std::string formula = defined("FORMULA", conversion(from, to));
  if (from == DType::float64 && is_half(to)) return kRoundToOdd + formula;
  return kind_of(to) == Kind::integer ? arithmetic(to) + formula : formula;
}

Tensors astype_kernel(GpuDevice&, const Call& call, const Types& types) {
  return only(cast(call.inputs[0], types[0].dtype).alias());
}

}  // namespace

// What the CPU has no loop for is an error, which falling back to it will raise.
bool has_formula(const Op& op, DType dtype) {
  const std::string_view name = op.name;
  if (!formulas().contains(&op) || name == "complex") return false;
  if (is_half(dtype)) return name != "nextafter" && has_formula(op, DType::float32);
  return cpu::loops_for(op, dtype).map != nullptr;
}

void copy_into(const Tensor& to, const Tensor& from) {
  static constexpr char kFamily = 0;
  const DType moved = same_size(to.dtype());
  map(&kFamily, {moved, moved}, [] { return defined("FORMULA", "x"); }, to, {&from, 1});
}

Tensor contiguous(const Tensor& x) {
  if (x.is_contiguous()) return x;
  Tensor copy = gpu_of(x).allocate(x.type());
  copy_into(copy, x);
  return copy;
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  GpuDevice& device = gpu_of(x);
  if (const Buffer& buffer = buffer_of(x); buffer.is_number && x.rank() == 0) {
    const Tensor number = cpu::allocate(x.type());
    std::memcpy(host_data(number), buffer.number.data(), itemsize(x.dtype()));
    return device.from_host(cpu::cast(number, dtype));
  }
  Tensor out = device.allocate({dtype, x.shape()});
  map(kRoundToOdd, {dtype, x.dtype()}, [&] { return converting(x.dtype(), dtype); }, out, {&x, 1});
  return out;
}

void add_elementwise_kernels(KernelTable& table) {
  for (const auto& [op, formula] : formulas()) {
    table[op->name] = {
        .run = filled<fill_by_formula>, .run_in_place = fill_by_formula, .takes = takes_formula};
  }
  table["where"] = {.run = filled<fill_where>, .only_moves = true};
  table["astype"] = {.run = astype_kernel};
}

}  // namespace wb::gpu
