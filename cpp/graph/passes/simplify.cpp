// Algebraic simplification, by only those identities that hold for NaN, infinity and -0.0 too.
// So x * 0, x - x, x + 0.0 and log(exp(x)) all stay.
#include <cmath>
#include <unordered_map>

#include "core/storage.h"
#include "devices/cpu/traversal/copy.h"
#include "graph/passes.h"
#include "ops/ops.h"

namespace wb {
namespace {

class Simplifier {
 public:
  explicit Simplifier(Trace& trace) : trace_(trace), rewriter_(trace) {}

  void run() {
    rewriter_.walk([&](Node& node) {
      if (node.op == &assign_op) assigned_[node.inputs[0]] = node.inputs[1];
      if (node.op->definition) assigned_.clear();
      if (trace_.is_pinned(node) || !bypass(node)) rewriter_.emit(std::move(node));
    });
  }

 private:
  bool bypass(Node& node) {
    if (node.op->derivative.wrap_rule) {
      // Nothing differentiates an optimised trace, and this only hands on its last inputs.
      const size_t first = node.inputs.size() - node.outputs.size();
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        rewriter_.replace(node.outputs[i], node.inputs[first + i]);
      }
      return true;
    }
    if (node.inputs.empty() || node.outputs.size() != 1) return false;
    shorten(node);
    const ValueIndex same = same_as_result(node);
    if (same == kNoIndex || !trace_.are_alike(same, node.outputs[0])) return false;
    rewriter_.replace(node.outputs[0], same);
    return true;
  }

  // Two reshapes are one, and so are two permutations.
  void shorten(Node& node) const {
    const Node* before = rewriter_.producer(node.inputs[0]);
    if (!before || before->op != node.op) return;
    if (node.op == &ops::permute_dims) {
      const Dims& first = before->attrs[0].dims();
      const int rank = static_cast<int>(first.size());
      Dims order;
      for (int64_t axis : node.attrs[0].dims()) order.push_back(first[normalize_axis(axis, rank)]);
      node.attrs[0] = order;
    } else if (node.op != &ops::reshape) {
      return;
    }
    node.inputs[0] = before->inputs[0];
  }

  // A value with the elements of the node's result, provided that it has its type too.
  ValueIndex same_as_result(const Node& node) const {
    const Op* op = node.op;
    const ValueIndex x = node.inputs[0], y = node.inputs.back();
    if (op == &read_op) return assigned_.contains(x) ? assigned_.at(x) : kNoIndex;
    // A custom device may do anything for an op, such as round its result.
    if (node.device->kind == Device::Kind::custom) return kNoIndex;
    for (const Op* idle : {&ops::identity, &ops::stop_gradient, &ops::positive, &ops::astype,
                           &ops::reshape, &ops::broadcast_to, &ops::real}) {
      if (op == idle) return x;
    }
    if (op == &ops::permute_dims) return keeps_order(node.attrs[0].dims()) ? x : kNoIndex;
    if (op == &ops::negative || op == &ops::conj || op == &ops::logical_not) {
      const Node* before = rewriter_.producer(x);
      return before && before->op == op ? before->inputs[0] : kNoIndex;
    }
    if (op == &ops::multiply) return is(y, 1) ? x : is(x, 1) ? y : kNoIndex;
    if (op == &ops::add) return is(y, -0.0) ? x : is(x, -0.0) ? y : kNoIndex;
    if (op == &ops::subtract) return is(y, 0) ? x : kNoIndex;
    if (op == &ops::divide || op == &ops::pow) return is(y, 1) ? x : kNoIndex;
    return kNoIndex;
  }

  static bool keeps_order(const Dims& order) {
    const int rank = static_cast<int>(order.size());
    return std::ranges::is_sorted(order, {}, [&](int64_t i) { return normalize_axis(i, rank); });
  }

  // Whether every element is `number`. No complex one is: (1 + 0i) · inf has a NaN in it.
  bool is(ValueIndex value, double number) const {
    const Tensor* x = fixed_elements(trace_, value);
    if (!x || x->device().kind != Device::Kind::host || x->count() == 0 || is_complex(x->dtype())) {
      return false;
    }
    for (int axis = 0; axis < x->rank(); ++axis) {
      if (x->shape()[axis] > 1 && x->strides()[axis] != 0) return false;
    }
    const Tensor first = x->view({}, {{}, x->layout().offset});
    const Tensor wide = cpu::cast(first, DType::float64);
    const double found = *host_data<double>(wide);
    return found == number &&
           (!is_inexact(x->dtype()) || std::signbit(found) == std::signbit(number));
  }

  Trace& trace_;
  Rewriter rewriter_;
  std::unordered_map<ValueIndex, ValueIndex> assigned_;  // By variable.
};

}  // namespace

void simplify(Trace& trace) { Simplifier(trace).run(); }

}  // namespace wb
