#include "dispatch/transfer.h"

#include "core/clock.h"
#include "devices/meter.h"
#include "devices/pending.h"
#include "devices/remote_device.h"
#include "dispatch/apply.h"
#include "dispatch/handler.h"
#include "dispatch/replicas.h"
#include "ops/ops.h"

namespace wb {
namespace {

using Reason = Transfer::Reason;

// Tells the metrics, subscribers and any recording of the copy that `make` performs.
Tensor noted(const Tensor& x, const Device& destination, Reason reason, const auto& make) {
  const char* why = kReasonNames[static_cast<size_t>(reason)];
  meter::count_transfer(x, destination, why);
  if (!context.top && !events::is_wanted(events::Kind::transfer)) return make();
  // Waits for the worker to compute it, which is no part of the copy's time.
  if (is_remote(x) && destination.kind == Device::Kind::host) failure_of(x);
  const int64_t start = now_ns();
  Tensor result = make();
  events::publish({.kind = events::Kind::transfer,
                   .name = why,
                   .device = destination.name().c_str(),
                   .source = x.device().name().c_str(),
                   .nbytes = x.type().nbytes(),
                   .start_ns = start});
  Transfer made{&x.device(),      &destination, x.type().nbytes(), reason, start,
                now_ns() - start, x.id()};
  made.stopwatch = stopwatch_of(result);
  context.tell(&Handler::on_transfer, made, x);
  return result;
}

Tensor upload(const Tensor& x, Device& destination) {
  if (x.payload().symbolic) return transfer(x, destination, Reason::upload);
  const auto adopt = [&] { return destination.adopt(ready(x)); };
  const bool is_a_copy = destination.kind != Device::Kind::host && x.rank() > 0;
  return is_a_copy ? noted(x, destination, Reason::upload, adopt) : adopt();
}

void check_policy(const Tensor& x, const Device& destination) {
  if (placement.copies == Placement::Copies::silent) return;
  const char* which = x.device().name() == destination.name() ? "another device named " : "";
  const std::string what = joined("a tensor of shape ", x.shape(), " is on ", which,
                                  x.device().name(), " but is needed on ", destination.name());
  if (placement.copies == Placement::Copies::warn) {
    return host::warn(joined(what, ", so ", x.type().nbytes(), " bytes are copied"));
  }
  fail(ErrorKind::runtime, what, ", and copies are refused; move it with .to_device(\"",
       destination.name(), "\")");
}

}  // namespace

const Op& to_device_op = *new Op{
    .name = "to_device",
    .home = Home::internal,
    .doc = "The same elements on another device.",
    .formula = "x",
    .operands = {{"x", Operand::Role::as_given}},
    .infer = ops::same_type_rule,
    // The backward pass takes every gradient to the device of its value.
    .derivative = ops::linear(ops::pass_through),
    .kernel =
        [](const Call& call, const Types&) {
          const Tensor& x = call.inputs[0];
          Device& destination = placement.device ? *placement.device : x.device();
          if (is_remote(x) && destination.kind == Device::Kind::remote) {
            return only(as_remote(destination).from_peer(x));
          }
          const Tensor staged = x.device().to_host(x);
          const bool is_fresh = &staged.payload() != &x.payload();
          return only(is_fresh ? destination.adopt(staged) : destination.from_host(staged));
        },
};

Tensor transfer(const Tensor& x, Device& destination, Reason reason) {
  if (&x.device() == &destination) return x;
  several_devices = true;
  if (is_packed(x)) {
    // What every replica used has the sum of their gradients.
    if (reason == Reason::gradient) return sum_of_components(x, destination);
    as_parallel(x.device()).refuse_copy_out();
  }
  if (destination.kind == Device::Kind::parallel) {
    ParallelDevice& replicas = as_parallel(destination);
    return pack(replicas, Tensors(replicas.components.size(), x), reason);
  }
  const Override there(placement.device, &destination);
  return noted(x, destination, reason, [&] { return dispatch({to_device_op, {&x, 1}, {}})[0]; });
}

Tensor bring(const Tensor& x, Device& destination) {
  if (&x.device() == &destination) return x;
  // It keeps its id, since a tape may know it: a gradient can be a view of a number.
  if (is_unplaced(x)) return x.rank() == 0 ? x : upload(x, destination).standing_for(x);
  if (!is_packed(x)) check_policy(x, destination);
  return transfer(x, destination, Reason::implicit);
}

Tensor settle(const Tensor& x) {
  if (!is_unplaced(x)) return x;
  x.payload().unplaced = false;
  return placement.device ? upload(x, *placement.device) : x;
}

Tensor read_back(const Tensor& given, const char* how) {
  note_escape(given, how);
  const Tensor x = ready(given);
  if (x.device().kind == Device::Kind::host) return x;
  return noted(x, cpu::host_device(), Reason::read, [&] { return x.device().to_host(x); });
}

Tensors fall_back(const Call& call, Device& device) {
  if (!placement.soft) {
    // Named here too, since the error may take the name of a composed op, or of `gradient`.
    const std::string dtype = call.inputs.empty() ? "" : joined(" of ", call.inputs[0].dtype());
    fail(ErrorKind::runtime, "there is no kernel for ", call.op.name, dtype, " on ", device.name(),
         "; wb.placement(soft=True) runs it on the CPU");
  }
  Device& host = cpu::host_device();
  Tensors inputs;
  for (const Tensor& x : call.inputs) inputs.push_back(transfer(x, host, Reason::fallback));
  const Override there(placement.device, &host);
  Tensors outputs = dispatch({call.op, inputs, call.attrs});
  for (Tensor& y : outputs) y = transfer(y, device, Reason::fallback);
  return outputs;
}

}  // namespace wb
