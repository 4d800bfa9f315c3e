// Runs an op's derivative rules for one call, and does for them what all have in common.
#pragma once

#include "ops/ops.h"

namespace wb {

class Pullback {
 public:
  explicit Pullback(const Site& site) : site_(site) {
    if (site.op.derivative.gives_plain_partials() && is_complex(site.seeds[0].dtype())) {
      conjugate_seed_ = ops::conj(site.seeds[0]);
      site_.seeds = {&conjugate_seed_, 1};
    }
  }
  Pullback(const Pullback&) = delete;

  // The gradient of an operand that has a rule, with that operand's type. Null stands for zero.
  Tensor to(size_t operand) {
    const Derivative& derivative = site_.op.derivative;
    const Rule& rule = *derivative.rule(operand);
    site_.operand = operand;
    if (rule.is_joint() && joint_.empty()) joint_ = rule.all(site_);
    Tensor gradient = rule.is_joint() ? joint_[operand] : rule.one(site_);
    if (!gradient) return gradient;
    const TensorType& type = site_.input_types[operand];
    if (gradient.type() == type && !is_complex(type.dtype)) return gradient;
    if (derivative.gives_plain_partials()) gradient = ops::conjugated(gradient);
    return ops::projected(ops::sum_to(gradient, type.shape), type.dtype);
  }

 private:
  Site site_;
  Tensor conjugate_seed_;
  Tensors joint_;
};

}  // namespace wb
