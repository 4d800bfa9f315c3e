// Ops whose rules are Python: registered ops and custom gradients. The Python side of each checks
// what the user's functions return, so the tensors that arrive here have the right types.
#include <pybind11/stl.h>

#include <deque>

#include "dispatch/differentiator.h"
#include "dispatch/transaction.h"
#include "ops/ops.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

// Calls a method of the op's definition, with the attributes by name as its last argument.
template <class... Args>
py::object ask_op(const Op& op, const char* method, AttrSpan attrs, Args&&... args) {
  return held(op.definition).attr(method)(std::forward<Args>(args)..., by_name(op, attrs));
}

Types registered_types(const Call& call) {
  const py::list given = to_python(types_of(call.inputs));
  return mapped<Types>(ask_op(call.op, "infer", call.attrs, given), [](py::handle type) {
    const auto sizes = type[py::int_(0)].cast<std::vector<int64_t>>();
    return TensorType{parse_dtype(type[py::int_(1)]), checked_shape({sizes.begin(), sizes.end()})};
  });
}

Tensors registered_kernel(const Call& call, const Types& types) {
  const auto run = [&] {
    return read_all(ask_op(call.op, "run", call.attrs, wrap_all(call.inputs), to_python(types)));
  };
  // One with no operands takes its results from another thread, which may need our variables.
  return call.inputs.empty() ? VariableLock::released(run) : run();
}

Tensors ask_rule(const char* method, const Site& site) {
  return read_all(ask_op(site.op, method, site.attrs, wrap_all(site.seeds), wrap_all(site.outputs),
                         wrap_all(site.inputs)));
}

constexpr auto refuse_to_differentiate = [](const Site& site) -> Tensors {
  throw MissingRule(ErrorKind::type, py::str(held(site.op.definition).attr("why_no_gradient")()));
};

// Tapes refer to an op by address, so even one that has been replaced is never freed.
py::object define_op(py::handle definition) {
  static auto& texts = *new std::deque<std::string>;
  const auto text = [](py::handle object) {
    return texts.emplace_back(object.cast<std::string>()).c_str();
  };
  Op& op = *new Op{.name = text(definition.attr("name")),
                   .doc = text(definition.attr("doc")),
                   .formula = text(definition.attr("formula")),
                   .infer = registered_types,
                   .kernel = registered_kernel,
                   .definition = hold(definition)};
  for (py::handle name : definition.attr("operands")) {
    op.operands.push_back({text(name), Operand::Role::as_given});
  }
  const py::dict defaults = definition.attr("defaults");
  for (py::handle name : definition.attr("attributes")) {
    op.attributes.push_back({text(name), Attribute::Kind::object});
    if (defaults.contains(name)) op.attributes.back().fallback = hold(defaults[name]);
  }
  if (definition.attr("has_gradient").cast<bool>()) {
    op.derivative = ops::general(
        [](InputsFrom<0>, Outputs, const Site& site) { return ask_rule("pull_back", site); });
  } else if (!op.operands.empty()) {
    op.derivative = ops::general(refuse_to_differentiate);
  }
  if (definition.attr("has_tangent").cast<bool>()) {
    op.derivative.tangent = [](const Site& site) { return ask_rule("push_forward", site); };
  }
  return op_object(op);
}

Attr wrap_rule(const Attr& rule, Derivative::Around around) {
  return hold(py::cpp_function([rule, around = std::move(around)](py::handle seeds) {
    return wrap_all(around([&] { return read_all(held(rule.object())(seeds)); }));
  }));
}

TensorSpan results_among(const Call& call) { return call.inputs.subspan(call.attrs[1].integer()); }

Tensors same_results(const Call& call, const Types&) {
  return mapped<Tensors>(results_among(call), &Tensor::alias);
}

// Takes a function's arguments and then its results, and gives those results again. Its rule
// answers for the arguments alone, so no gradient reaches the ops that made the results.
const Op& custom_gradient_op = *new Op{
    .name = "custom_gradient",
    .home = Home::internal,
    .doc = "A function's results, with the gradient that the function gave for them.",
    .formula = "results",
    .operands = {{"tensors", Operand::Role::as_given, true}},
    .attributes = {{"rule", Attribute::Kind::object}, {"arguments", Attribute::Kind::integer}},
    .returns_tuple = true,
    .infer = [](const Call& call) { return types_of(results_among(call)); },
    .derivative = {.kind = Derivative::Kind::general,
                   .rules = {[](const Site& site) {
                     Tensors gradients =
                         read_all(held(site.attrs[0].object())(wrap_all(site.seeds)));
                     while (gradients.size() < site.input_types.size()) gradients.emplace_back();
                     return gradients;
                   }},
                   .attrs_are_saved = true,
                   .wrap_rule = wrap_rule},
    .kernel = same_results,
};

}  // namespace

void bind_user_ops(py::module_& module) {
  module.def("define_op", define_op);
  module.attr("custom_gradient") = op_object(custom_gradient_op);
}

}  // namespace wb::python
