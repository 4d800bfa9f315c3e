// Views, and the copies that join or patch values.
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/strided.h"

namespace wb::cpu {
namespace {

Tensors alias_kernel(const Call& call, Types&&) { return only(call.inputs[0].alias()); }

Tensors reshape_kernel(const Call& call, Types&& types) {
  const Shape& shape = types[0].shape;
  Tensor view = strided::reshape(call.inputs[0], shape);
  return only(view ? std::move(view) : strided::reshape(contiguous(call.inputs[0]), shape));
}

Tensors permute_kernel(const Call& call, Types&&) {
  return only(strided::permute(call.inputs[0], call.attrs[0].dims()));
}

Tensors broadcast_kernel(const Call& call, Types&& types) {
  return only(strided::broadcast(call.inputs[0], types[0].shape));
}

Tensors slice_kernel(const Call& call, Types&&) {
  return only(strided::slice(call.inputs[0], call.attrs[0].key()));
}

Tensors unstack_kernel(const Call& call, Types&& types) {
  const Tensor& x = call.inputs[0];
  Key key(normalize_axis(call.attrs[0].integer(), x.rank()) + 1);
  Tensors parts;
  for (size_t i = 0; i < types.size(); ++i) {
    key.back() = {.kind = KeyItem::Kind::integer, .start = i};
    parts.push_back(strided::slice(x, key));
  }
  return parts;
}

void copy_kernel(const Call& call, const Tensor& out) { copy_into(out, call.inputs[0]); }

}  // namespace

const Kernels::Part manipulation_kernels([](Kernels& table) {
  table["identity"] = table["stop_gradient"] = {.make = alias_kernel};
  table["reshape"] = {.make = reshape_kernel};
  table["permute_dims"] = {.make = permute_kernel};
  table["broadcast_to"] = {.make = broadcast_kernel};
  table["slice"] = {.make = slice_kernel};
  table["unstack"] = {.make = unstack_kernel};
  table["copy"] = {.fill = copy_kernel};
  table["slice_update"] = {.fill = strided::update_slice<copy_into>, .in_place = true};
  table["concat"] = {.fill = strided::concat<copy_into>};
});

}  // namespace wb::cpu
