// A tape's own backward pass, which keeps gradients to be looked at and lets go of what was saved.
#include "dispatch/apply.h"
#include "dispatch/backward.h"
#include "dispatch/tape.h"
#include "dispatch/variable.h"
#include "ops/ops.h"

namespace wb {

class Tape::Backward final : public BackwardPass {
 public:
  Backward(Tape& tape, std::vector<ValueIndex> sources)
      : BackwardPass(tape.graph_, static_cast<NodeIndex>(tape.graph_.nodes.size()),
                     std::move(sources), tape.saved_),
        tape_(tape),
        recording_(*tape.recording_) {
    saved_.resize(graph_.values.capacity());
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
    if (seed.shape() != shape) seed = ops::broadcast_to(seed, shape);
    if (recording_.is_recomputable) record_.seeds.emplace_back(index, seed);
    add(index, std::move(seed));
  }

  // Null if nothing needs computing again.
  std::shared_ptr<const PassRecord> take_record() {
    if (!recording_.is_recomputable || !recording_.has_dropped) return nullptr;
    record_.node_count = node_count_, record_.threads = thread_count(), record_.sources = sources_;
    return std::make_shared<const PassRecord>(std::move(record_));
  }

 private:
  // The gradients that were asked for come last, and the others must not have used up their room.
  void reserve_for_sources() {
    for (ValueIndex source : sources_) {
      if (source == kNoIndex) continue;
      const int64_t more = graph_.values[source].type.nbytes() + 2 * Recording::kOverheadBytes;
      if (more <= recording_.budget / 2 - reserved_) reserved_ += more;
    }
  }

  // What to leave of that room in keeping a value's gradient. A read's gradient is its variable's.
  int64_t reserved_beside(ValueIndex value) {
    const NodeIndex producer = graph_.values[value].producer;
    if (producer == kNoIndex) return 0;
    const Node& node = graph_.nodes[producer];
    const bool is_read = node.op == &read_op && need_[node.inputs[0]] == Need::as_result;
    if (!is_read && need_[value] != Need::as_result) return reserved_;
    reserved_ = std::max<int64_t>(reserved_ - graph_.values[value].type.nbytes(), 0);
    return 0;
  }

  void on_gradient(ValueIndex value, const Tensor& gradient) override {
    if (tape_.inspectable_) {
      recording_.keep(Part::gradient, value, gradient, reserved_beside(value));
    }
    context.tell(&Handler::on_derivative, Part::gradient, graph_.values[value].id, gradient);
  }

  void on_node_done(NodeIndex index) override {
    if (!tape_.spent_) return;
    Node& node = tape_.graph_.nodes[index];
    for (ValueIndex output : node.outputs) saved_[output] = {};
    if (node.op->derivative.attrs_are_saved) node.attrs = {};
  }

  Tensor term(NodeIndex node, size_t operand, Pullback& pullback) override {
    Tensor term = pullback.to(operand);
    if (recording_.is_recomputable && !is_repeatable(*graph_.nodes[node].op)) {
      record_.terms[{node, operand}] = term ? snapshot(term) : term;
    }
    return term;
  }

  Tape& tape_;
  Recording& recording_;
  PassRecord record_;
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
  const Override running(recording_->is_in_a_pass, true);
  // Seeding and summing are backward work too, though of no op in particular.
  const Override phase(context.differentiating, fresh_id());
  const Override allowed(placement.copies, Placement::Copies::silent);
  const auto find = [&](ValueId id) { return find_differentiable(id); };
  Backward backward(*this, mapped<std::vector<ValueIndex>>(sources, find));
  for (const Target& target : targets) {
    refuse_stray(target.id, [&](ValueId id) {
      return backward.needs(id) || std::ranges::count(sources, id) > 0;
    });
    backward.seed(target);
  }
  std::vector<Tensor> gradients = backward.run();
  recording_->last_pass = backward.take_record();
  if (spent_) std::ranges::fill(saved_, Tensor());
  return gradients;
}

}  // namespace wb
