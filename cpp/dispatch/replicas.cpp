#include "dispatch/replicas.h"

#include "dispatch/apply.h"
#include "dispatch/handler.h"
#include "ops/ops.h"

namespace wb {
namespace {

using Reason = Transfer::Reason;

// Both ops name their device by its number.
const Attribute kDevice{"device", Attribute::Kind::integer};

ParallelDevice& device_in(AttrSpan attrs) { return *ParallelDevice::all().at(attrs[0].integer()); }

Tensors dispatch_on(ParallelDevice& device, const Op& op, TensorSpan inputs) {
  several_devices = true;
  const Override there(placement.device, &device);
  const Attr number(device.number);
  return dispatch({op, inputs, {&number, 1}});
}

Tensors pack_seeds(const Site& site, std::span<const TensorType> types) {
  ParallelDevice& device = device_in(site.attrs);
  Tensors parts;
  for (size_t i = 0; i < types.size(); ++i) {
    const Override there(placement.device, device.components[i]);
    parts.push_back(site.seeds[i] ? site.seeds[i] : ops::zeros(types[i]));
  }
  return only(pack(device, parts, Reason::gradient));
}

Tensors unpack_seed(const Site& site) {
  return unpack(transfer(site.seeds[0], device_in(site.attrs), Reason::gradient));
}

const Op& pack_op = *new Op{
    .name = "pack",
    .home = Home::internal,
    .doc = "One tensor on a parallel device, from one on each of its components.",
    .formula = "(x₀, x₁, …)",
    .operands = {{"components", Operand::Role::as_given, true}},
    .attributes = {kDevice},
    .infer = [](const Call& call) { return only(packed_type(call.inputs)); },
    .derivative = {.kind = Derivative::Kind::general,
                   .rules = {[](const Site& site) { return unpack_seed(site); }},
                   .tangent = [](const Site& site) { return pack_seeds(site, site.input_types); }},
    .kernel =
        [](const Call& call, const Types&) {
          return only(device_in(call.attrs).join(mapped<Tensors>(call.inputs, snapshot)));
        },
};

// How many elements a mask selects differs from replica to replica.
bool takes_a_mask(const Call& call) {
  return (&call.op == &ops::getitem || &call.op == &ops::setitem) &&
         std::ranges::count(call.inputs.subspan(1), DType::boolean, &Tensor::dtype) > 0;
}

}  // namespace

const Op& unpack_op = *new Op{
    .name = "unpack",
    .home = Home::internal,
    .doc = "The components of a tensor on a parallel device.",
    .formula = "x₀, x₁, …",
    .operands = {{"x", Operand::Role::as_given}},
    .attributes = {kDevice},
    .returns_tuple = true,
    .infer =
        [](const Call& call) {
          return Types(device_in(call.attrs).components.size(), call.inputs[0].type());
        },
    .derivative = {.kind = Derivative::Kind::general,
                   .rules = {[](const Site& site) { return pack_seeds(site, site.output_types); }},
                   .tangent = unpack_seed},
    .kernel =
        [](const Call& call, const Types&) {
          return mapped<Tensors>(components_of(call.inputs[0]), &Tensor::alias);
        },
};

Tensor pack(ParallelDevice& device, TensorSpan parts, Reason reason) {
  if (parts.size() != device.components.size()) {
    fail(ErrorKind::value, device.name(), " has ", device.components.size(), " components, but ",
         parts.size(), parts.size() == 1 ? " tensor was" : " tensors were", " given");
  }
  packed_type(parts);  // Before anything is copied.
  Tensors placed;
  for (size_t i = 0; i < parts.size(); ++i) {
    placed.push_back(transfer(parts[i], *device.components[i], reason));
  }
  return dispatch_on(device, pack_op, placed)[0];
}

Tensors unpack(const Tensor& x) { return dispatch_on(as_parallel(x.device()), unpack_op, {&x, 1}); }

Tensor sum_of_components(const Tensor& x, Device& destination) {
  const Override there(placement.device, &destination);
  Tensor total;
  for (const Tensor& part : unpack(x)) {
    const Tensor term = transfer(part, destination, Reason::gradient);
    total = total ? ops::add(total, term) : term;
  }
  return total;
}

Tensor filled_like(const Tensor& x, double value) {
  if (!is_ragged(x)) {
    const Override there(placement.device, &x.device());
    return ops::broadcast_to(ops::constant(value, x.dtype()), x.shape());
  }
  Tensors parts;
  for (const Tensor& part : components_of(x)) parts.push_back(filled_like(part, value));
  return pack(as_parallel(x.device()), parts, Reason::gradient);
}

bool must_run_apart(const Call& call, const Device& device) {
  if (device.kind != Device::Kind::parallel) return false;
  if (call.op.kernel) return !device.supports(call);
  return std::ranges::any_of(call.inputs, is_ragged) || takes_a_mask(call) ||
         (!call.op.compose && !device.supports(call));
}

Tensors run_apart(const Call& call, ParallelDevice& device) {
  const size_t count = device.components.size();
  std::vector<Tensors> inputs, results;
  for (const Tensor& x : call.inputs)
    inputs.push_back(is_packed(x) ? unpack(x) : Tensors(count, x));
  for (size_t i = 0; i < count; ++i) {
    Tensors share;
    for (const Tensors& parts : inputs) share.push_back(parts[i]);
    const Override there(placement.device, device.components[i]);
    results.push_back(device.as_replica(i, [&] { return wb::apply(call.op, share, call.attrs); }));
    if (results[i].size() != results[0].size()) {
      fail(ErrorKind::value, "it gives ", results[0].size(), " results in replica 0, but ",
           results[i].size(), " in replica ", i);
    }
  }
  Tensors outputs;
  for (size_t output = 0; output < results[0].size(); ++output) {
    Tensors parts;
    for (const Tensors& result : results) parts.push_back(result[output]);
    outputs.push_back(pack(device, parts, Reason::implicit));
  }
  return outputs;
}

}  // namespace wb
