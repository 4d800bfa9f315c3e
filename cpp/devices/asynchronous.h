// One queue for each device, for the ops of threads that do not wait for their results.
#pragma once

#include "core/op.h"

namespace wb {

// The outermost composed op that this thread is in. A queued failure takes its name.
extern constinit thread_local const Op* composing;

// Gives pending results at once. An op whose shape depends on its data runs here and now instead.
Tensors enqueue(const Call& call);

// Waits for every queue, and raises the first failure that nobody has met by reading a value.
void synchronize_queues();

}  // namespace wb
