// A trace and its optimised form, ready to be called.
#pragma once

#include "graph/trace.h"

namespace wb {

class Program {
 public:
  Program(Trace traced, Trace optimized);

  // Runs the optimised form, unless a tape or a recording is open: those see the ops as written.
  // An op's error keeps the assignments that have run, as in eager mode. Whatever could come in the
  // middle of an optimiser's step undoes them all: an interrupt, no memory, or a late failure.
  Tensors run(TensorSpan inputs) const;

  const Trace traced, optimized;

 private:
  Tensors run_optimized(TensorSpan inputs) const;

  const std::vector<Variable*> assigned_;
  const bool is_on_host_;
};

}  // namespace wb
