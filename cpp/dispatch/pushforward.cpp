#include "dispatch/pushforward.h"

#include "dispatch/apply.h"
#include "dispatch/pullback.h"
#include "dispatch/tape.h"
#include "ops/ops.h"

namespace wb {
namespace {

// Adds up what each operand that has a tangent contributes to the one output.
Tensors sum_of_terms(TensorSpan tangents, const auto& term) {
  Tensor total;
  for (size_t i = 0; i < tangents.size(); ++i) {
    if (tangents[i]) total = total ? ops::add(total, term(i)) : term(i);
  }
  return only(std::move(total));
}

Tensors through_partials(Site site, TensorSpan tangents) {
  return sum_of_terms(tangents, [&](size_t operand) {
    site.operand = operand;
    site.seeds = tangents.subspan(operand, 1);
    return site.op.derivative.rule(operand)->one(site);
  });
}

Tensors through_itself(const Call& call, TensorSpan tangents) {
  Tensors inputs;
  for (size_t i = 0; i < tangents.size(); ++i) {
    const Tensor& input = call.inputs[i];
    const bool is_linear_in_it = call.op.derivative.rule(i);
    inputs.push_back(!is_linear_in_it ? input
                     : tangents[i]    ? tangents[i]
                                      : ops::zeros(input.type()));
  }
  return wb::apply(call.op, inputs, call.attrs);
}

Tensors one_factor_at_a_time(const Call& call, TensorSpan tangents) {
  return sum_of_terms(tangents, [&](size_t operand) {
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    inputs[operand] = tangents[operand];
    return wb::apply(call.op, inputs, call.attrs)[0];
  });
}

// The rules are linear in their seeds, so differentiating them by the seeds, at any seeds at all,
// gives the transpose of the transposed Jacobian.
Tensors by_transposing_rules(Site site, TensorSpan tangents) {
  const auto tape = std::make_shared<Tape>(Tape::Options{.budget = 0});
  Tensors seeds;
  std::vector<ValueId> sources;
  for (const TensorType& type : site.output_types) {
    seeds.push_back(is_inexact(type.dtype) ? ops::zeros(type) : Tensor());
    sources.push_back(seeds.back() ? seeds.back().id() : kNoValue);
    if (seeds.back()) tape->watch(seeds.back());
  }
  site.seeds = seeds;

  std::vector<Tape::Target> targets;
  {
    const Pushed recording(tape);
    Pullback pullback(site);
    for (size_t i = 0; i < tangents.size(); ++i) {
      const Tensor gradient = tangents[i] ? pullback.to(i) : Tensor();
      if (gradient) targets.push_back({gradient.id(), gradient.type(), tangents[i]});
    }
  }
  if (const auto& escapes = tape->recording()->escapes; !escapes.empty()) {
    fail(ErrorKind::runtime, "its gradient rule leaves the runtime through ", escapes[0].how,
         ", so forward mode cannot follow from it; write the rule with tensor ops");
  }
  const std::vector<Tensor> found = tape->gradient(targets, sources);
  return {found.begin(), found.end()};
}

Tensors by_structure(const Call& call, const Site& site) {
  const Derivative& derivative = call.op.derivative;
  switch (derivative.kind) {
    case Derivative::Kind::elementwise:
      return through_partials(site, site.seeds);
    case Derivative::Kind::linear:
      return through_itself(call, site.seeds);
    case Derivative::Kind::bilinear:
      return one_factor_at_a_time(call, site.seeds);
    default:
      return derivative.tangent ? derivative.tangent(site) : by_transposing_rules(site, site.seeds);
  }
}

}  // namespace

Tensors push_forward(const Call& call, TensorSpan outputs, TensorSpan tangents) {
  const auto input_types = mapped<SmallVector<TensorType, 2>>(call.inputs, &Tensor::type);
  const Types output_types = types_of(outputs);
  Tensors found = by_structure(
      call, {call.op, 0, call.attrs, input_types, output_types, call.inputs, outputs, tangents});
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i]) continue;
    const auto& [dtype, shape] = output_types[i];
    found[i] = ops::projected(found[i], dtype);
    if (found[i].shape() != shape) found[i] = ops::broadcast_to(found[i], shape);
  }
  return found;
}

}  // namespace wb
