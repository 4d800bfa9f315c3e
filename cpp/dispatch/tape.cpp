#include "dispatch/tape.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "dispatch/backward.h"
#include "dispatch/variable.h"
#include "ops/ops.h"

namespace wb {
namespace {

// A rule must see what the op saw, whatever another library writes there in between.
bool needs_own_copy(const Call& call, size_t input) {
  const auto reads = [&](const Rule& rule) { return rule.reads_input(input); };
  return call.inputs[input].payload().exposed &&
         std::ranges::any_of(call.op.derivative.rules, reads);
}

}  // namespace

void check_has_gradient(DType dtype) {
  if (!is_inexact(dtype)) {
    fail(ErrorKind::type, "only floating-point tensors have gradients, not ", dtype);
  }
}

Tape::Tape(const Options& options)
    : Transcript(std::make_shared<Recording>(options.budget, Recording::Excess::dropped),
                 options.inspectable),
      persistent_(options.persistent) {
  recording_->is_recomputable = inspectable_ && recording_->budget > 0;
}

void Tape::check_usable() const {
  if (spent_) {
    fail(ErrorKind::runtime, "this tape has given its gradients and let go of what it saved; ",
         "make it with GradientTape(persistent=True) to ask more than once");
  }
}

// Ops that used the value before now took it for a constant, and go on doing so: it enters the
// graph a second time.
void Tape::watch(const Tensor& tensor) {
  check_has_gradient(tensor.dtype());
  if (find_differentiable(tensor.id()) == kNoIndex) add_tensor(tensor, Role::watched);
}

void Tape::watch(const Variable& variable) {
  check_has_gradient(variable.peek().dtype());
  add_variable(variable);
}

Tensors Tape::handle(const Call& call) {
  bool differentiable = false, downstream = false;
  for (size_t i = 0; i < call.inputs.size() && !spent_; ++i) {
    const ValueIndex index = index_.find(call.inputs[i].id());
    if (index == kNoIndex) continue;
    const ValueInfo& input = graph_.values[index];
    differentiable |= input.differentiable() && call.op.derivative.rule(i);
    downstream |= input.role != Role::constant;
  }
  // What lies past a cut in the path is recorded only to show where the gradient was lost.
  if (!differentiable && !(downstream && inspectable_)) {
    Tensors outputs = dispatch(call);
    if (!outputs.empty()) last_passed_ = outputs[0].id();
    follow_strays(call, outputs);
    return outputs;
  }

  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!differentiable || !needs_own_copy(call, i)) continue;
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    inputs[i] = handle({ops::copy, call.inputs.subspan(i, 1), {}})[0];
    return handle({call.op, inputs, call.attrs});
  }

  Tensors outputs = run_and_add(call, differentiable ? Role::computed : Role::detached);
  if (!outputs.empty()) {
    save_for_rules(graph_.nodes.back(), call.inputs, outputs);
    if (recording_->is_recomputable) anchor_unless_repeatable(call.inputs, outputs);
  }
  follow_strays(call, outputs);
  return outputs;
}

bool Tape::watches(const Variable& variable) const {
  return !spent_ && ((variable.trainable && inspectable_) || holds(variable.id));
}

// Reads of one value share a node, and the variable's gradient is the sum over its nodes.
Tensor Tape::read(const Variable& variable) {
  Tensor value = variable.read();
  if (spent_ || !is_inexact(value.dtype())) return value;
  if (Tensor copy = stand_in_for(value)) return copy;
  if (variable.trainable && inspectable_) watch(variable);
  const ValueIndex source = index_.find(variable.id);
  if (source != kNoIndex && !tracks(value.id())) add_read(source, value);
  return value;
}

void Tape::escape(const Tensor& tensor, const char* how) {
  note_escape(tensor, how);
  add_escape(tracks(tensor.id()) ? recording_->escapes : recording_->handovers, tensor, how);
}

void Tape::on_assignment(const Tensor& tensor, const char* how) {
  add_escape(recording_->handovers, tensor, how);
}

void Tape::add_escape(std::vector<Escape>& list, const Tensor& tensor, const char* how) {
  const ValueIndex index = index_.find(tensor.id());
  if (index == kNoIndex || !inspectable_ || spent_) return;
  if (graph_.values[index].role != Role::constant) list.push_back(escape_here(index, how));
}

void Tape::note(Request request, TensorSpan targets) {
  context.tell(&Handler::on_request, request);
  if (!inspectable_) return;
  recording_->requests.clear();
  add_request(std::move(request));
  // Whatever the budget, it must be known whether the loss was finite.
  for (const Tensor& target : targets) {
    const ValueIndex index = index_.find(target.id());
    if (index == kNoIndex || recording_->is_kept(Part::value, index)) continue;
    recording_->keep_statistics(Part::value, index, Statistics::of(target));
  }
}

ValueIndex Tape::find_differentiable(ValueId id) const {
  const ValueIndex index = index_.find(id);
  return index != kNoIndex && graph_.values[index].differentiable() ? index : kNoIndex;
}

void Tape::save_for_rules(const Node& node, TensorSpan inputs, TensorSpan outputs) {
  if (saved_.size() < graph_.values.size()) saved_.resize(graph_.values.capacity());
  for_each_saved(graph_, node, [&](ValueIndex value, bool is_output, size_t position) {
    saved_[value] = (is_output ? outputs : inputs)[position];
  });
}

// Another library may have changed an input since it was computed, and a matrix product is rounded
// according to the number of threads.
void Tape::anchor_unless_repeatable(TensorSpan inputs, TensorSpan outputs) {
  const Node& node = graph_.nodes.back();
  bool is_doubtful = thread_count() != recording_->threads;
  for (size_t i = 0; i < inputs.size(); ++i) {
    is_doubtful |=
        inputs[i].payload().exposed && graph_.values[node.inputs[i]].role != Role::constant;
  }
  if (!is_doubtful || !is_repeatable(*node.op)) return;
  recording_->anchored_nodes.insert(static_cast<NodeIndex>(graph_.nodes.size() - 1));
  for (size_t i = 0; i < outputs.size(); ++i) recording_->anchor(node.outputs[i], outputs[i]);
}

void Tape::keep(ValueIndex index, const Tensor& tensor) {
  Recording& recording = *recording_;
  if (tensor.payload().symbolic || !Recording::is_local(tensor.device())) {
    recording.is_recomputable = false;
  }
  const NodeIndex producer = graph_.values[index].producer;
  const Op* op = producer == kNoIndex ? nullptr : graph_.nodes[producer].op;
  if (recording.is_recomputable && (!op || op == &read_op || !is_repeatable(*op))) {
    return recording.anchor(index, tensor);
  }
  recording.keep(Part::value, index, tensor);
}

}  // namespace wb
