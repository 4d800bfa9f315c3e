// Branches and loops as single ops, whose bodies are programs that a `Closure` has made pure.
//
// The gradient of one is another such op, which runs it again under a tape of its own. So every
// order follows, and forward mode by transposition.
#pragma once

#include "graph/program.h"

namespace wb {

using Body = std::shared_ptr<const Program>;

struct ControlFlow : Routine {
  std::vector<std::pair<const char*, Body>> bodies;  // By the names that views give them.
  // For each gradient that was taken of it, innermost first, the results that have a seed.
  std::vector<std::vector<size_t>> seeded;
};

bool is_control_flow(const Op& op);

// `predicate` is one bool.
Tensors apply_cond(const Tensor& predicate, Body if_true, Body if_false, TensorSpan inputs);

// The state is the first of the inputs, as many as `body` has results.
Tensors apply_while_loop(Body condition, Body body, TensorSpan inputs);

}  // namespace wb
