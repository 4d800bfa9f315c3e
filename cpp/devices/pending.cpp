#include "devices/pending.h"

#include "core/clock.h"
#include "core/symbol.h"
#include "devices/execute.h"
#include "devices/gpu/gpu_device.h"
#include "devices/meter.h"
#include "devices/parallel_device.h"
#include "devices/placement.h"
#include "devices/remote_device.h"

namespace wb {
namespace {

std::atomic<bool> is_cancelled = false;

// How one queued op went. Its thread writes the rest before it sets `is_over`.
struct Outcome final : Stopwatch {
  explicit Outcome(Queue& queue) : queue(queue) {}

  std::optional<Reading> read() override { return is_over ? std::optional(reading) : std::nullopt; }

  Queue& queue;
  Queue::Ticket ticket = 0;
  std::atomic<bool> is_over = false;
  std::shared_ptr<Failure> failure;
  Reading reading{};
};

// Of an op that every replica has queued: the time of the last to end, and the error of any.
struct LastReplica final : Stopwatch {
  std::optional<Reading> read() override {
    Reading last{0, 0};
    for (const auto& replica : replicas) {
      const std::optional<Reading> one = replica->read();
      if (!one) return std::nullopt;
      if (last.error.empty()) last.error = one->error;
      if (one->start_ns + one->duration_ns > last.start_ns + last.duration_ns) {
        last.start_ns = one->start_ns, last.duration_ns = one->duration_ns;
      }
    }
    return last;
  }

  std::vector<std::shared_ptr<Stopwatch>> replicas;
};

// Those of a packed value that are on workers. Any others are ready.
Tensors remote_components(const Tensor& x) {
  Tensors found;
  if (is_packed(x) && !x.payload().symbolic && !x.payload().deferred) {
    for (const Tensor& part : components_of(x)) {
      if (is_remote(part)) found.push_back(part);
    }
  }
  return found;
}

struct Pending final : Payload {
  Pending(std::shared_ptr<Outcome> outcome, int64_t size)
      : outcome(std::move(outcome)), size(size) {
    deferred = true;
  }

  int64_t nbytes() const override { return size; }

  const std::shared_ptr<Outcome> outcome;
  const int64_t size;
  Tensor result;
};

Pending& pending(const Tensor& x) { return static_cast<Pending&>(x.payload()); }

struct Task {
  const Op& op;
  Device& device;
  Placement placement;
  Attrs attrs;
  Types types;
  FailureMaker make_failure;
  std::shared_ptr<Outcome> outcome;
  Tensors inputs{}, outputs{};

  // Lets go of its tensors before anyone learns that it is over, so they can count on the memory.
  void run() {
    for (const Tensor& x : inputs) {
      if (outcome->failure || !x.payload().deferred) continue;
      attempt([&] { outcome->failure = failure_of(x); });
    }
    std::optional<host::Locked> locked;
    if (needs_host_lock()) locked.emplace();
    outcome->reading.start_ns = now_ns();
    if (!outcome->failure) attempt([&] { compute(); });
    outcome->reading.duration_ns = now_ns() - outcome->reading.start_ns;
    if (!outputs.empty()) outcome->reading.held_bytes = outputs[0].device().live_bytes();
    inputs = {}, outputs = {}, attrs = {};
    outcome->is_over = true;
  }

  bool needs_host_lock() const {
    const auto needs_it = [](const Tensor& x) { return x.device().needs_host_lock(); };
    return op.definition || device.needs_host_lock() || std::ranges::any_of(inputs, needs_it) ||
           op.derivative.attrs_are_saved;
  }

  void compute() {
    if (is_cancelled) fail(ErrorKind::runtime, "the process is ending");
    wb::placement = placement;
    for (Tensor& x : inputs) x = ready(x);
    const Tensors results = run_kernel(device, {op, inputs, attrs}, std::move(types));
    device.synchronize();  // A GPU's failure belongs to this op, and so does its time.
    for (size_t i = 0; i < results.size(); ++i) pending(outputs[i]).result = results[i];
  }

  void attempt(const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      const host::Locked locked;
      const std::string_view message = error.what();
      outcome->reading.error = message.substr(0, message.find('\n'));
      meter::publish_failure(op, device, error);
      outcome->failure = make_failure();
    }
  }
};

}  // namespace

Tensors defer(Queue& queue, Device& device, const Call& call, Types&& types,
              FailureMaker make_failure, std::span<Device* const> homes) {
  const auto task = std::make_shared<Task>(
      Task{call.op, device, placement, Attrs(call.attrs.begin(), call.attrs.end()),
           std::move(types), std::move(make_failure), std::make_shared<Outcome>(queue)});
  task->placement.asynchronous = false;
  for (const Tensor& x : call.inputs) task->inputs.push_back(x.payload().exposed ? snapshot(x) : x);

  int64_t nbytes = 0;
  for (const TensorType& type : task->types) {
    Device& home = homes.empty() ? device : *homes[task->outputs.size()];
    task->outputs.emplace_back(type, home, std::make_shared<Pending>(task->outcome, type.nbytes()),
                               Layout{row_major_strides(type.shape)});
    nbytes += std::min(type.nbytes(), Queue::kMaxBytes);
  }
  Tensors outputs = task->outputs;
  task->outcome->ticket = queue.push([task] { task->run(); }, nbytes);
  return outputs;
}

void cancel_deferred_work() { is_cancelled = true; }

bool is_pending(const Tensor& x) {
  if (is_remote(x)) return !as_remote(x.device()).receipt_of(x)->reading;
  if (x.payload().deferred) return !pending(x).outcome->is_over;
  return std::ranges::any_of(remote_components(x), is_pending);
}

std::shared_ptr<Failure> failure_of(const Tensor& x) {
  if (is_remote(x)) {
    const auto problem = as_remote(x.device()).problem_of(x);
    return std::shared_ptr<Failure>(problem ? new Failure{{ErrorKind::runtime, *problem}}
                                            : nullptr);
  }
  for (const Tensor& part : remote_components(x)) {
    if (auto failure = failure_of(part)) return failure;
  }
  if (!x.payload().deferred) return nullptr;
  // Held, since `x` may belong to a handle that another thread updates during the wait.
  const std::shared_ptr<Outcome> outcome = pending(x).outcome;
  if (!outcome->is_over) outcome->queue.wait_for(outcome->ticket);
  if (outcome->is_over) return outcome->failure;
  return std::shared_ptr<Failure>(new Failure{
      {ErrorKind::runtime, "another thread was still computing this value at the fork"}});
}

Tensor ready(const Tensor& x) {
  if (x.payload().symbolic) return static_cast<Symbol&>(x.payload()).evaluate().standing_for(x);
  if (!x.payload().deferred) return x;
  const Tensor held = x;
  if (const auto failure = failure_of(held)) failure->raise();
  return pending(held).result.standing_for(held);
}

void verify(const Tensor& value) {
  const Tensor x = ready(value);
  if (is_packed(x)) {
    for (const Tensor& part : components_of(x)) verify(part);
  } else if (!is_remote(x)) {
    gpu::verify(x);
  } else if (const auto failure = failure_of(x)) {
    x.device().to_host(x);  // Raises the worker's own exception.
    failure->raise();
  }
}

std::shared_ptr<Stopwatch> stopwatch_of(const Tensor& x) {
  if (is_remote(x)) return as_remote(x.device()).receipt_of(x);
  if (x.payload().deferred) return pending(x).outcome;
  const Tensors parts = remote_components(x);
  if (parts.empty()) return nullptr;
  const auto last = std::make_shared<LastReplica>();
  for (const Tensor& part : parts) last->replicas.push_back(stopwatch_of(part));
  return last;
}

}  // namespace wb
