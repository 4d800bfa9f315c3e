// Runs a trace op by op under the thread's handlers, as if its Python were running: with the same
// source lines, scopes and phases, and the same news of gradients.
#pragma once

#include "graph/trace.h"

namespace wb {

Tensors replay(const Trace& trace, TensorSpan inputs);

}  // namespace wb
