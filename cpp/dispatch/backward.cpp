// The backward pass. Rules apply ordinary ops, so a tape that is still open records this too.
#include "dispatch/apply.h"
#include "dispatch/pullback.h"
#include "dispatch/tape.h"
#include "dispatch/variable.h"
#include "ops/ops.h"

namespace wb {

namespace {

// The gradients that reach one value. Runs of them are added in their own dtype and then emptied
// into a wider total, so a weight that is used a million times does not drift.
class GradientSum {
 public:
  void add(Tensor term) {
    if (run_ && ++terms_ >= (is_half(run_.dtype()) ? 1 : kLongestRun)) {
      const Override follow(placement.device, nullptr);
      const Tensor wide = ops::projected(run_, promote(run_.dtype(), DType::float64));
      run_ = {}, terms_ = 0;
      add_to(earlier_, wide);
    }
    add_to(run_, std::move(term));
  }

  // Null if nothing was added.
  const Tensor& total() {
    if (earlier_) run_ = ops::projected(ops::add(std::exchange(earlier_, {}), run_), run_.dtype());
    return run_;
  }

 private:
  static constexpr int kLongestRun = 32;

  static void add_to(Tensor& sum, Tensor term) {
    sum ? update(sum, ops::add, {&term, 1}) : void(sum = std::move(term));
  }

  Tensor run_, earlier_;
  int terms_ = 0;
};

}  // namespace

class Tape::Backward {
 public:
  Backward(Tape& tape, std::span<const ValueId> sources)
      : tape_(tape),
        graph_(tape.graph_),
        node_count_(static_cast<NodeIndex>(graph_.nodes.size())),
        need_(graph_.values.size(), Need::none),
        gradients_(graph_.values.size()) {
    tape.saved_.resize(graph_.values.capacity());
    for (ValueId id : sources) {
      sources_.push_back(tape.find_differentiable(id));
      if (sources_.back() != kNoIndex) need_[sources_.back()] = Need::as_result;
    }
    mark_paths_from_sources();
    if (tape.inspectable_) reserve_for_sources();
  }

  bool needs(ValueId id) const {
    const ValueIndex index = tape_.find_differentiable(id);
    return index != kNoIndex && index < std::ssize(need_) && need_[index] != Need::none;
  }

  void seed(const Target& target) {
    if (!needs(target.id)) return;
    const ValueIndex index = tape_.find_differentiable(target.id);
    const auto& [dtype, shape] = target.type;
    const Override there(placement.device, graph_.values[index].device);
    Tensor seed = beside(index, target.seed ? target.seed : ops::constant(1, dtype));
    if (seed.dtype() != dtype) seed = ops::astype(seed, dtype);
    gradients_[index].add(seed.shape() == shape ? seed : ops::broadcast_to(seed, shape));
  }

  std::vector<Tensor> run() {
    constexpr int kNodesPerPoll = 16;
    for (NodeIndex index = node_count_ - 1; index >= 0; --index) {
      if (index % kNodesPerPoll == 0) host::poll();
      try {
        step(index);
      } catch (MissingRule& error) {
        const host::SourcePosition position = graph_.nodes[index].position;
        if (position.code) error.add_note(joined("called at ", host::describe(position)));
        throw;
      }
    }
    std::vector<Tensor> results;
    for (ValueIndex source : sources_) {
      const Override there(placement.device,
                           source == kNoIndex ? nullptr : graph_.values[source].device);
      const Tensor gradient = source == kNoIndex ? Tensor() : gradients_[source].total();
      if (gradient && graph_.values[source].producer == kNoIndex) keep(source, 0);
      // Two sources can get the same value, yet each result needs an identity of its own.
      results.push_back(gradient ? ops::identity(gradient) : gradient);
    }
    return results;
  }

 private:
  enum class Need : uint8_t { none, on_the_way, as_result };
  using Indices = SmallVector<ValueIndex, 2>;

  bool flows_to(const Op& op, const Indices& inputs, size_t operand) const {
    return need_[inputs[operand]] != Need::none && op.derivative.rule(operand);
  }

  // Only values that depend on a source need a gradient.
  void mark_paths_from_sources() {
    for (const Node& node : graph_.nodes) {
      bool needed = false;
      for (size_t i = 0; i < node.inputs.size(); ++i) needed |= flows_to(*node.op, node.inputs, i);
      if (!needed) continue;
      for (ValueIndex output : node.outputs) {
        if (need_[output] == Need::none && graph_.values[output].differentiable()) {
          need_[output] = Need::on_the_way;
        }
      }
    }
  }

  // The gradients that were asked for come last, and the others must not have used up their room.
  void reserve_for_sources() {
    for (ValueIndex source : sources_) {
      if (source == kNoIndex) continue;
      const int64_t more = graph_.values[source].type.nbytes() + 2 * Recording::kOverheadBytes;
      if (more <= tape_.recording_->budget / 2 - reserved_) reserved_ += more;
    }
  }

  // What to leave of that room in keeping a node's output. A read's gradient is its variable's.
  int64_t reserved_beside(const Node& node, ValueIndex output) {
    const bool is_read = node.op == &read_op && need_[node.inputs[0]] == Need::as_result;
    if (!is_read && need_[output] != Need::as_result) return reserved_;
    reserved_ = std::max<int64_t>(reserved_ - graph_.values[output].type.nbytes(), 0);
    return 0;
  }

  void step(NodeIndex index) {
    // Copied, here and below, because the graph grows if this tape records its own rules.
    const Indices outputs = graph_.nodes[index].outputs;
    const Override there(placement.device, graph_.nodes[index].device);
    Tensors seeds;
    for (ValueIndex output : outputs) {
      if (seeds.emplace_back(gradients_[output].total())) {
        keep(output, reserved_beside(graph_.nodes[index], output));
      }
      if (need_[output] != Need::as_result) gradients_[output] = {};
    }
    if (std::ranges::any_of(seeds, &Tensor::operator bool)) pull_back(index, outputs, seeds);
    // Every user of these outputs is a later node, and so has had its turn.
    if (tape_.spent_) {
      for (ValueIndex output : outputs) tape_.saved_[output] = {};
      if (Node& node = tape_.graph_.nodes[index]; node.op->derivative.attrs_are_saved)
        node.attrs = {};
    }
  }

  struct Operands {
    Tensors saved;
    SmallVector<TensorType, 2> types;
  };

  Operands look_up(const Indices& indices) const {
    Operands operands;
    for (ValueIndex index : indices) {
      operands.saved.emplace_back(tape_.saved_[index]);
      operands.types.emplace_back(graph_.values[index].type);
    }
    return operands;
  }

  void pull_back(NodeIndex index, const Indices& output_indices, TensorSpan seeds) {
    const Op& op = *graph_.nodes[index].op;
    const Indices targets = graph_.nodes[index].inputs;
    const std::vector<Attr> attrs = graph_.nodes[index].attrs;
    const Operands inputs = look_up(targets), outputs = look_up(output_indices);
    const Override phase(context.differentiating, graph_.values[output_indices[0]].id);
    Pullback pullback(
        {op, 0, attrs, inputs.types, outputs.types, inputs.saved, outputs.saved, seeds});
    for (size_t i = 0; i < targets.size(); ++i) {
      if (!flows_to(op, targets, i)) continue;
      if (Tensor gradient = pullback.to(i))
        gradients_[targets[i]].add(beside(targets[i], std::move(gradient)));
    }
  }

  Tensor beside(ValueIndex index, Tensor gradient) const {
    Device& device = *graph_.values[index].device;
    // A number on a parallel device would be counted once, and not once for each replica.
    const bool may_stay = is_unplaced(gradient) && device.kind != Device::Kind::parallel;
    if (&gradient.device() == &device || may_stay) return gradient;
    return transfer(gradient, device, Transfer::Reason::gradient);
  }

  void keep(ValueIndex index, int64_t reserved) {
    const Tensor& gradient = gradients_[index].total();
    if (tape_.inspectable_) tape_.recording_->keep(Part::gradient, index, gradient, reserved);
    context.tell(&Handler::on_derivative, Part::gradient, graph_.values[index].id, gradient);
  }

  Tape& tape_;
  const Graph& graph_;
  const NodeIndex node_count_;
  std::vector<ValueIndex> sources_;
  std::vector<Need> need_;
  std::vector<GradientSum> gradients_;
  int64_t reserved_ = 0;
};

std::vector<Tensor> Tape::gradient(std::span<const Target> targets,
                                   std::span<const ValueId> sources, bool again) {
  check_usable();
  for (const Target& target : targets) {
    if (target.seed && !broadcasts_to(target.seed.shape(), target.type.shape)) {
      fail(ErrorKind::value, "an output gradient of shape ", target.seed.shape(),
           " does not fit a target of shape ", target.type.shape);
    }
  }
  spent_ = !persistent_ && !again;
  recording_->forget_gradients();
  // Seeding and summing are backward work too, though of no op in particular.
  const Override phase(context.differentiating, fresh_id());
  const Override allowed(placement.copies, Placement::Copies::silent);
  Backward backward(*this, sources);
  for (const Target& target : targets) {
    refuse_stray(target.id, [&](ValueId id) {
      return backward.needs(id) || std::ranges::count(sources, id) > 0;
    });
    backward.seed(target);
  }
  std::vector<Tensor> gradients = backward.run();
  if (spent_) std::ranges::fill(saved_, Tensor());
  return gradients;
}

}  // namespace wb
