#include "graph/control_flow.h"

#include "core/storage.h"
#include "dispatch/replicas.h"
#include "dispatch/tape.h"
#include "ops/ops.h"

namespace wb {
namespace {

using Shared = std::shared_ptr<const ControlFlow>;

// A recording holds only the way that was taken, so it is told that this depended on a value.
bool is_true(const Tensor& predicate) { return *host_data<bool>(read_back(predicate, "bool()")); }

// It has the results of its last body.
template <class Kind>
Shared with_bodies(std::vector<std::pair<const char*, Body>> bodies) {
  const auto routine = std::make_shared<Kind>();
  const Trace& last = bodies.back().second->traced;
  for (ValueIndex output : last.outputs) {
    routine->results.push_back({last.type(output), &last.device(output)});
  }
  for (const auto& [name, body] : bodies) {
    const auto is_pinned = [&](const Node& node) { return body->traced.is_pinned(node); };
    routine->has_effects |= std::ranges::any_of(body->traced.graph.nodes, is_pinned);
  }
  routine->bodies = std::move(bodies);
  return routine;
}

struct Branch final : ControlFlow {
  Tensors run(TensorSpan inputs) const override {
    return bodies[is_true(inputs[0]) ? 0 : 1].second->run(inputs.subspan(1));
  }
};

struct Loop final : ControlFlow {
  Tensors run(TensorSpan given) const override {
    Tensors inputs(given.begin(), given.end());
    while (is_true(bodies[0].second->run(inputs)[0])) {
      host::poll();
      std::ranges::move(bodies[1].second->run(inputs), inputs.begin());
    }
    return {inputs.begin(), inputs.begin() + results.size()};
  }
};

// Takes the inputs of `forward` and then the seeds, and gives a gradient for each inexact input.
struct Gradient final : ControlFlow {
  Tensors run(TensorSpan given) const override {
    const auto tape = std::make_shared<Tape>(Tape::Options{.inspectable = false, .budget = 0});
    const std::vector<size_t>& seeds = seeded.back();
    Tensors inputs, sources, outputs;
    for (const Tensor& x : given.first(given.size() - seeds.size())) {
      const Override there(placement.device, is_unplaced(x) ? nullptr : &x.device());
      inputs.push_back(is_inexact(x.dtype()) ? ops::identity(x) : x);
      if (is_inexact(x.dtype())) tape->watch(sources.emplace_back(inputs.back()));
    }
    {
      const Pushed recording(tape);
      outputs = forward->run(inputs);
    }
    std::vector<Tape::Target> targets;
    for (size_t i = 0; i < seeds.size(); ++i) {
      const Tensor& output = outputs[seeds[i]];
      targets.push_back({output.id(), output.type(), given[inputs.size() + i]});
    }
    const auto ids = mapped<std::vector<ValueId>>(sources, &Tensor::id);
    Tensors gradients;
    for (const Tensor& found : tape->gradient(targets, ids)) {
      gradients.push_back(found ? found : filled_like(sources[gradients.size()], 0));
    }
    return gradients;
  }

  Shared forward;
};

Tensors pull_back(const Site& site);

const Op& control_op(const char* name, const char* formula, const char* doc) {
  return *new Op{
      .name = name,
      .home = Home::internal,
      .doc = doc,
      .formula = formula,
      .operands = {{"inputs", Operand::Role::as_given, true}},
      .attributes = {{"body", Attribute::Kind::object}},
      .returns_tuple = true,
      .infer = routine_types,
      .derivative = ops::general([](InputsFrom<0>, const Site& site) { return pull_back(site); }),
      .kernel =
          [](const Call& call, const Types& types) {
            return mapped<Tensors>(routine_kernel(call, types), &Tensor::alias);
          },
  };
}

const Op& kCond = control_op("cond", "if_true(…) if p else if_false(…)", "Runs one of two bodies.");
const Op& kWhileLoop = control_op("while_loop", "while condition(s): s = body(s)",
                                  "Runs a body for as long as a condition holds.");
const Op& kGradient = control_op("pull_back", "gᵀ · ∂body/∂inputs",
                                 "Runs a branch or a loop again, to find its gradient.");

// Not through `apply`, which would bring the inputs to one device.
Tensors dispatch_routine(const Op& op, std::shared_ptr<const Routine> routine, TensorSpan inputs) {
  const Override with_the_host(placement.device, &cpu::host_device());
  return dispatch({op, inputs, Attrs{std::move(routine)}});
}

Tensors pull_back(const Site& site) {
  const auto gradient = std::make_shared<Gradient>();
  gradient->forward = std::static_pointer_cast<const ControlFlow>(site.attrs[0].routine());
  gradient->bodies = gradient->forward->bodies;
  gradient->seeded = gradient->forward->seeded;
  gradient->seeded.emplace_back();
  Tensors inputs(site.inputs.begin(), site.inputs.end());
  for (const Tensor& x : inputs) {
    if (is_inexact(x.dtype())) gradient->results.push_back({x.type(), &x.device()});
  }
  for (size_t i = 0; i < site.seeds.size(); ++i) {
    if (!site.seeds[i]) continue;
    gradient->seeded.back().push_back(i);
    inputs.push_back(site.seeds[i]);
  }
  const Tensors found = dispatch_routine(kGradient, gradient, inputs);
  Tensors gradients;
  const Tensor* next = found.begin();
  for (const Tensor& x : site.inputs)
    gradients.push_back(is_inexact(x.dtype()) ? *next++ : Tensor());
  return gradients;
}

}  // namespace

bool is_control_flow(const Op& op) {
  return &op == &kCond || &op == &kWhileLoop || &op == &kGradient;
}

Tensors apply_cond(const Tensor& predicate, Body if_true, Body if_false, TensorSpan inputs) {
  Tensors all = only(predicate);
  all.append(inputs.begin(), inputs.end());
  return dispatch_routine(kCond,
                          with_bodies<Branch>({{"if_true", if_true}, {"if_false", if_false}}), all);
}

Tensors apply_while_loop(Body condition, Body body, TensorSpan inputs) {
  return dispatch_routine(kWhileLoop, with_bodies<Loop>({{"condition", condition}, {"body", body}}),
                          inputs);
}

}  // namespace wb
