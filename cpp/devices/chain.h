// Elementwise ops of one shape that a device runs in a single pass over memory.
#pragma once

#include <optional>
#include <vector>

#include "core/op.h"

namespace wb {

struct Chain {
  // What one GPU kernel can take as arguments, with a stride per axis for each input.
  static constexpr size_t kMaxInputs = 16, kMaxSteps = 48;

  // Operands and results count the inputs first and then the steps.
  struct Step {
    const Op* op;
    SmallVector<int, 3> operands;
    DType dtype;  // Of its result.
  };

  // Of one step along the last axes, which hold `length` elements between them.
  struct Reduction {
    const Op* op;
    int operand;
    int64_t length;
    Shape shape;
  };

  DType dtype_of(int operand) const {
    return operand < std::ssize(inputs) ? inputs[operand].dtype
                                        : steps[operand - inputs.size()].dtype;
  }

  Shape shape;  // Of every step, and never empty. The inputs broadcast to it.
  std::vector<TensorType> inputs;
  std::vector<Step> steps;
  std::vector<int> results;            // The steps that are written to memory.
  std::optional<Reduction> reduction;  // Its result comes after those.
};

}  // namespace wb
