#include "dispatch/variable.h"

#include "devices/gpu/gpu_device.h"
#include "devices/pending.h"
#include "dispatch/differentiator.h"
#include "dispatch/replicas.h"
#include "dispatch/transaction.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"

namespace wb {

Tensor Variable::read() const {
  if (context.top) return context.notify([&](Handler& handler) { return handler.read(*this); });
  if (!earlier_.empty()) [[unlikely]] {
    drop_failed_values();
  }
  if (Differentiator::any_elsewhere()) Differentiator::tell_elsewhere(*this, value_);
  return value_;
}

void Variable::assign(const Tensor& value) {
  const TensorType type = value_.type();
  Device& device = value_.device();
  const Override there(placement.device, &device);
  const Tensor given = blaming("assign", [&] { return conform(bring(value, device), type); });
  if (context.staging) return context.staging->assign(*this, given);
  if (given.payload().symbolic) return assign(ready(given));
  const VariableLock lock(std::array{this});
  replace(is_unplaced(given) && !is_number_ ? settle(snapshot(given)) : snapshot(given));
  if (is_number_) keep_as_number();
}

void Variable::move_to(Device& device) {
  context.refuse_in_trace("a Variable cannot be moved");
  Transaction transaction(std::array{this});
  const bool leaves_replicas = is_packed(value_) && &value_.device() != &device;
  const Tensor kept = leaves_replicas ? unpack(value_)[0] : value_;
  replace(snapshot(transfer(kept, device, Transfer::Reason::requested)));
  transaction.commit();
}

void Variable::update(const Op& op, TensorSpan others, AttrSpan attrs) {
  const VariableLock lock(std::array{this});
  if (!context.top && !is_number_ && (Transaction::save(*this) || cannot_fail_later(op, others))) {
    wb::update(value_, op, others, attrs);
    // Tapes on other threads know the op's result by its id, but no gradient passes a variable.
    if (Differentiator::any_elsewhere()) value_ = value_.alias();
    return;
  }
  Tensor value = read();
  wb::update(value, op, others, attrs);
  assign(value);
}

// If so, the present value need not be kept, and may be overwritten.
bool Variable::cannot_fail_later(const Op& op, TensorSpan operands) const {
  if (!several_devices) return true;
  for (const Tensor& x : operands) gpu::verify(x);
  const bool runs_at_once =
      value_.device().kind == Device::Kind::host ||
      (gpu::is_on_gpu(value_) && op.derivative.kind == Derivative::Kind::elementwise);
  return runs_at_once && !placement.asynchronous && earlier_.empty();
}

void Variable::replace(Tensor value) {
  if (!Transaction::save(*this) && several_devices) {
    drop_failed_values();
    if (is_pending(value)) {
      earlier_.push_back(value_);
      raised_count_ = Failure::raised_count;
    } else {
      verify(value);
      earlier_.clear();
    }
  }
  value_ = std::move(value);
}

void Variable::drop_failed_values(bool quietly) const {
  // After an error it waits, or a loop that stays ahead of its queue would build on that for good.
  const bool waits = !quietly && raised_count_ != Failure::raised_count;
  while (!earlier_.empty() && ((waits && value_.payload().deferred) || !is_pending(value_))) {
    const Tensor newest = value_;
    const std::shared_ptr<Failure> failure = failure_of(newest);
    if (newest.value() != value_.value()) continue;  // Another thread wrote during the wait.
    if (!failure || earlier_.empty()) return earlier_.clear();
    if (quietly && !failure->was_raised) return;
    const Tensor failed = std::exchange(value_, std::move(earlier_.back()));
    earlier_.pop_back();
    if (!failure->was_raised) verify(failed);
  }
  for (size_t i = earlier_.size(); i-- > 1;) {
    const Tensor x = earlier_[i];
    if (is_pending(x) || failure_of(x) || i >= earlier_.size()) continue;
    earlier_.erase(earlier_.begin(), earlier_.begin() + i);
    break;
  }
}

const Op& read_op = *new Op{
    .name = "read",
    .home = Home::internal,
    .doc = "The value that a variable holds now.",
    .formula = "variable",
    .operands = {{"variable"}},
    .derivative = ops::linear(ops::pass_through),
};

}  // namespace wb
