#include "dispatch/recorder.h"

#include "core/events.h"
#include "core/storage.h"
#include "dispatch/apply.h"
#include "dispatch/variable.h"

namespace wb {
namespace {

// 0 unless the elements lie in a row in host memory.
uint64_t fingerprint(const Tensor& x) {
  if (!dynamic_cast<const Storage*>(&x.payload()) || !x.is_contiguous()) return 0;
  return std::hash<std::string_view>()(
      {host_data<char>(x), static_cast<size_t>(x.type().nbytes())});
}

// The host's own exceptions are described by their type first.
bool is_interrupt(std::string_view message) { return message.starts_with("KeyboardInterrupt:"); }

// Null where the host's clock tells the time. A tape does without a device's events, which would
// slow every training step.
std::shared_ptr<Stopwatch> start_stopwatch(const Call& call) {
  if (placement.asynchronous || !placement.device) return nullptr;
  // The host keeps a GPU's numbers for it, so the device has no part in copying one.
  if (&call.op == &to_device_op && call.inputs[0].rank() == 0) return nullptr;
  return placement.device->start_stopwatch();
}

}  // namespace

Tensors Recorder::handle(const Call& call) {
  if (recording_->is_full()) {
    ++recording_->dropped_nodes;
    events::publish_change();
    return dispatch(call);
  }
  if (!recording_->modules.empty() && is_in_selected_module()) {
    for (const Tensor& input : call.inputs) {
      const ValueIndex index = index_.find(input.id());
      if (index != kNoIndex && !selected_.contains(index)) keep(index, input);
    }
  }
  Tensors outputs = run_and_add(call, Role::computed, start_stopwatch(call));
  // A rule's closure would hold its tensors outside the budget.
  if (call.op.derivative.attrs_are_saved && !outputs.empty()) {
    // Not the last node, which may be one that a builder added from another thread.
    graph_.nodes[graph_.values[index_.find(outputs[0].id())].producer].attrs = {};
  }
  events::publish_change();
  return outputs;
}

Tensor Recorder::read(const Variable& variable) {
  Tensor value = variable.read();
  if (!recording_->is_full() && index_.find(value.id()) == kNoIndex) {
    add_read(add_variable(variable), value);
    events::publish_change();
  }
  return value;
}

void Recorder::escape(const Tensor& tensor, const char* how) {
  note_escape(tensor, how);
  if (const ValueIndex index = index_.find(tensor.id());
      index != kNoIndex && !recording_->is_full()) {
    recording_->escapes.push_back(escape_here(index, how));
  }
}

void Recorder::on_derivative(Part part, ValueId id, const Tensor& derivative) {
  const ValueIndex index = index_.find(id);
  // The private tape that transposes a rule finds gradients that are not the user's.
  if (index == kNoIndex || (part == Part::gradient && context.pushing_forward)) return;
  if (part == Part::gradient || !recording_->has(part, index)) {
    keep_if(recording_->modules.empty() || selected_.contains(index), part, index, derivative);
  }
}

void Recorder::keep(ValueIndex index, const Tensor& tensor) {
  if (recording_->modules.empty()) return recording_->keep(Part::value, index, tensor);
  const bool is_wanted = is_in_selected_module();
  if (is_wanted) {
    selected_.insert(index);
    const NodeIndex producer = graph_.values[index].producer;
    if (producer != kNoIndex && graph_.nodes[producer].op == &read_op) {
      selected_.insert(graph_.nodes[producer].inputs[0]);
    }
  }
  keep_if(is_wanted, Part::value, index, tensor);
}

void Recorder::keep_if(bool is_wanted, Part part, ValueIndex index, const Tensor& tensor) {
  if (is_wanted) return recording_->keep(part, index, tensor);
  recording_->keep_statistics(part, index, Statistics::of(tensor));
}

bool Recorder::is_in_selected_module() const {
  Node node{};
  note_origin(node, graph_, index_);
  return recording_->selects(node.scope.get(), node.forward);
}

// A failure passes up through every composed op around it, and each rewords the message.
void Recorder::on_failure(const Call& call, std::string_view message) {
  if (is_interrupt(message)) return;  // Stop is no fault of the op that it finds running.
  if (!last_node_failed_inside(call.op)) {
    if (recording_->is_full()) return;
    add_node(call, {}, Role::computed);
  }
  recording_->failures[static_cast<NodeIndex>(graph_.nodes.size() - 1)] =
      message.substr(0, message.find('\n'));
  events::publish_change();
}

void Recorder::on_transfer(const Transfer& transfer, const Tensor& original) {
  if (recording_->transfers.size() >= Recording::kMaxNodes) return;
  add_transfer(transfer);
  if (transfer.reason == Transfer::Reason::upload) {
    recording_->transfers.back().fingerprint = fingerprint(original);
  }
  events::publish_change();
}

void Recorder::on_request(const Request& request) {
  if (recording_->is_full()) return;
  std::erase_if(recording_->requests, [&](const Request& earlier) {
    return earlier.position.code.get() == request.position.code.get() &&
           earlier.position.offset == request.position.offset;
  });
  add_request(request);
}

bool Recorder::last_node_failed_inside(const Op& op) const {
  if (graph_.nodes.empty() || !graph_.nodes.back().outputs.empty()) return false;
  const Scope* scope = graph_.nodes.back().scope.get();
  while (scope && scope->parent != current_scope()) scope = scope->parent.get();
  return scope && scope->name == op.name;
}

}  // namespace wb
