// Values that a queue has yet to compute. Each has its type and its device from the start, and
// ends with either a result or the failure of the op that it depends on.
#pragma once

#include <functional>
#include <string>

#include "devices/device.h"
#include "devices/queue.h"

namespace wb {

// Shared by the results of the op that failed, and by all that is computed from them.
struct Failure {
  const Error error;
  std::atomic<bool> was_raised = false;
  static inline std::atomic<uint64_t> raised_count = 0;  // Of all failures.

  // A copy, since whoever catches an error may reword it.
  [[noreturn]] void raise() {
    was_raised = true, ++raised_count;
    throw Error(error);
  }
};

// Called in the `catch` block, with the host's lock, if a queued op fails.
using FailureMaker = std::function<std::shared_ptr<Failure>()>;

// Queues a primitive to run on `device`, and gives values that stand for its results. Those live
// on `homes`, one each, if it is given.
Tensors defer(Queue& queue, Device& device, const Call& call, Types&& types,
              FailureMaker make_failure, std::span<Device* const> homes = {});

// From now on queued ops fail without running, so that the process can end.
void cancel_deferred_work();

// Whether it has yet to end, one way or the other.
bool is_pending(const Tensor& x);

// Waits for it to end. Null unless it failed.
std::shared_ptr<Failure> failure_of(const Tensor& x);

// The same value in its device's own form, under the same id. Waits, and raises its failure.
Tensor ready(const Tensor& x);

// Waits until it is known whether the value is sound, on any kind of device, and raises if not.
void verify(const Tensor& x);

// Of the op that makes it. Null unless it was deferred.
std::shared_ptr<Stopwatch> stopwatch_of(const Tensor& x);

}  // namespace wb
