#include "dispatch/transcript.h"

#include "core/clock.h"
#include "devices/pending.h"
#include "devices/placement.h"
#include "dispatch/apply.h"
#include "dispatch/variable.h"

namespace wb {
namespace {

// These two only regroup values, which keep the stopwatches of the ops that computed them.
bool is_regrouped(const Call& call, const Tensor& output) {
  return !output.payload().deferred && call.op.home == Home::internal &&
         (call.op.name == std::string_view("pack") || call.op.name == std::string_view("unpack"));
}

}  // namespace

void note_origin(Node& node, const Graph& graph, const IdMap& index) {
  node.position = host::current_position();
  node.scope = current_scope();
  if (node.scope && node.scope->is_update) node.phase = Phase::update;
  node.for_tangent = context.pushing_forward;
  if (context.differentiating == kNoValue) return;
  node.phase = Phase::backward;
  const ValueIndex result = index.find(context.differentiating);
  if (result != kNoIndex) node.forward = graph.values[result].producer;
}

Transcript::Transcript(std::shared_ptr<Recording> recording, bool inspectable)
    : recording_(std::move(recording)), graph_(recording_->graph), inspectable_(inspectable) {
  constexpr size_t kTypicalNodes = 32;
  graph_.nodes.reserve(kTypicalNodes);
  graph_.values.reserve(2 * kTypicalNodes);
}

ValueIndex Transcript::add_value(ValueId id, const Tensor& like, Role role, NodeIndex producer) {
  const auto index = static_cast<ValueIndex>(graph_.values.size());
  graph_.values.push_back({id, like.type(), &like.device(), role, producer});
  index_.set(id, index);
  return index;
}

ValueIndex Transcript::add_tensor(const Tensor& tensor, Role role, NodeIndex producer) {
  const ValueIndex index = add_value(tensor.id(), tensor, role, producer);
  if (!inspectable_) return index;
  if (role == Role::constant) {
    // Scopes and values draw their ids from one counter, so an id tells which came first.
    const Scope* scope = current_scope().get();
    while (scope && scope->id > tensor.id()) scope = scope->parent.get();
    if (scope) graph_.values[index].scope = scope->id;
  }
  if (producer == kNoIndex) keep(index, tensor);
  return index;
}

ValueIndex Transcript::add_variable(const Variable& variable) {
  if (const ValueIndex known = index_.find(variable.id); known != kNoIndex) return known;
  const ValueIndex index = add_value(variable.id, variable.peek(), Role::variable, kNoIndex);
  graph_.values[index].name = variable.name;
  graph_.values[index].is_buffer = !variable.trainable;
  return index;
}

void Transcript::add_read(ValueIndex variable, const Tensor& value) {
  Node node = make_node(read_op, value.device());
  node.start_ns = now_ns();
  node.inputs.push_back(variable);
  const ValueIndex output =
      add_tensor(value, Role::computed, static_cast<NodeIndex>(graph_.nodes.size()));
  node.outputs.push_back(output);
  graph_.nodes.push_back(std::move(node));
  if (inspectable_) keep(output, value);
}

Node& Transcript::add_node(const Call& call, TensorSpan outputs, Role role) {
  Node node = make_node(call.op, outputs.empty() ? place(call) : outputs[0].device());
  node.attrs.assign(call.attrs.begin(), call.attrs.end());
  for (const Tensor& input : call.inputs) {
    const ValueIndex index = index_.find(input.id());
    // A buffer that a loader has refilled enters the graph again.
    const bool is_new = index == kNoIndex || (input.payload().exposed && is_refilled(index, input));
    node.inputs.push_back(is_new ? add_tensor(input, Role::constant) : index);
  }
  const auto producer = static_cast<NodeIndex>(graph_.nodes.size());
  for (const Tensor& output : outputs) {
    node.outputs.push_back(
        add_tensor(output, is_inexact(output.dtype()) ? role : Role::detached, producer));
  }
  graph_.nodes.push_back(std::move(node));
  for (size_t i = 0; i < outputs.size() && inspectable_; ++i) {
    keep(graph_.nodes[producer].outputs[i], outputs[i]);
  }
  return graph_.nodes[producer];
}

bool Transcript::is_refilled(ValueIndex index, const Tensor& tensor) const {
  return inspectable_ && graph_.values[index].role == Role::constant &&
         recording_->has_changed(index, tensor);
}

Tensors Transcript::run_and_add(const Call& call, Role role, std::shared_ptr<Stopwatch> stopwatch) {
  const int64_t start = inspectable_ ? now_ns() : 0;
  Tensors outputs = dispatch(call);
  if (outputs.empty()) return outputs;
  const int64_t duration = inspectable_ ? now_ns() - start : 0;
  if (stopwatch) {
    stopwatch->stop();
  } else if (inspectable_ && !is_regrouped(call, outputs[0])) {
    stopwatch = stopwatch_of(outputs[0]);
  }
  Node& node = add_node(call, outputs, role);
  const size_t index = &node - graph_.nodes.data();  // A builder's thread may have got in first.
  node.start_ns = start;
  node.duration_ns = duration;
  if (stopwatch) recording_->time_later(Recording::Timed::node, index, std::move(stopwatch));
  return outputs;
}

Escape Transcript::escape_here(ValueIndex value, const char* how) const {
  return {value, how, host::current_position(), static_cast<NodeIndex>(graph_.nodes.size())};
}

void Transcript::add_transfer(Transfer transfer) {
  transfer.position = host::current_position();
  transfer.value = index_.find(transfer.id);
  transfer.source_held_bytes = transfer.source->live_bytes();
  transfer.destination_held_bytes = transfer.destination->live_bytes();
  // A copy is told of as soon as its op has run.
  if (const Node* last = graph_.nodes.empty() ? nullptr : &graph_.nodes.back();
      last && last->op == &to_device_op && last->start_ns >= transfer.start_ns) {
    transfer.node = static_cast<NodeIndex>(graph_.nodes.size() - 1);
  }
  std::shared_ptr<Stopwatch> stopwatch = std::move(transfer.stopwatch);
  const size_t index = recording_->transfers.size();
  recording_->transfers.push_back(std::move(transfer));
  if (stopwatch) recording_->time_later(Recording::Timed::transfer, index, std::move(stopwatch));
}

void Transcript::add_request(Request request) {
  for (Request::Target& target : request.targets) target.value = index_.find(target.id);
  for (Request::Source& source : request.sources) source.value = index_.find(source.id);
  recording_->requests.push_back(std::move(request));
}

void Transcript::add_module_result(const std::string& path, ValueId id) {
  if (!inspectable_ || recording_->module_results.size() >= Recording::kMaxNodes) return;
  recording_->module_results.push_back({path, id == kNoValue ? kNoIndex : index_.find(id)});
}

Node Transcript::make_node(const Op& op, Device& device) const {
  Node node{.op = &op, .device = &device};
  if (!inspectable_) return node;
  note_origin(node, graph_, index_);
  node.held_bytes = device.live_bytes();
  return node;
}

}  // namespace wb
