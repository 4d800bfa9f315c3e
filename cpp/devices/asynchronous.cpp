#include "devices/asynchronous.h"

#include <unordered_map>

#include "devices/execute.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "devices/placement.h"

namespace wb {

constinit thread_local const Op* composing = nullptr;

namespace {

constexpr size_t kMaxFailuresKept = 64;

// These two are guarded by the host's lock.
Queue& queue_of(const Device& device) {
  static auto& by_device = *new std::unordered_map<const Device*, Queue*>;
  Queue*& queue = by_device[&device];
  return *(queue = queue ? queue : &Queue::create());
}

auto& failures = *new std::vector<std::shared_ptr<Failure>>;  // Oldest first.

std::shared_ptr<Failure> note_failure(const Op& op, const host::SourcePosition& position) {
  const std::shared_ptr<Failure> failure(
      new Failure{host::caught(joined("in ", op.name, ", queued at ", host::describe(position)))});
  // Dropped only afterwards, since dropping the host's exception can run its code.
  std::vector<std::shared_ptr<Failure>> earlier = std::exchange(failures, {});
  for (const auto& one : earlier) {
    if (!one->was_raised) failures.push_back(one);
  }
  if (failures.size() < kMaxFailuresKept) failures.push_back(failure);
  return failure;
}

}  // namespace

Tensors enqueue(const Call& call) {
  Types types = infer(call);
  const auto is_unknown = [](const TensorType& type) { return type.shape.count() == kUnknown; };
  Device& device = placement.device ? *placement.device : place(call);
  if (std::ranges::any_of(types, is_unknown) || device.queues_its_own_ops()) return execute(call);
  const auto make_failure = [&op = composing ? *composing : call.op,
                             position = host::current_position()] {
    return note_failure(op, position);
  };
  std::span<Device* const> homes;
  if (&call.op == &unpack_op) homes = as_parallel(device).components;
  return defer(queue_of(device), device, call, std::move(types), make_failure, homes);
}

void synchronize_queues() {
  Queue::drain_all();
  for (const auto& failure : std::exchange(failures, {})) {
    if (!failure->was_raised) failure->raise();
  }
}

}  // namespace wb
