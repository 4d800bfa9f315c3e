// Makes the bodies of a branch or a loop into pure functions with the same parameters.
//
// The tensors and variables that any of them uses from outside become further inputs, which is how
// a gradient reaches those. The variables that any assigns become further outputs too.
#pragma once

#include "graph/trace.h"

namespace wb {

class Closure {
 public:
  explicit Closure(std::span<Trace* const> bodies);

  // `operands`, then the variables that are assigned, and then what no body changes.
  Tensors inputs(TensorSpan operands) const;
  // Assigns the variables from the last of a body's results, and gives the others.
  Tensors finish(Tensors results) const;

 private:
  void lift_variables(Trace& body) const;
  void lift_tensors(Trace& body) const;

  std::vector<std::shared_ptr<Variable>> variables_;  // Those that are assigned come first.
  size_t assigned_ = 0;
  std::vector<Tensor> tensors_;
};

}  // namespace wb
