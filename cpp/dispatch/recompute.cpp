#include "dispatch/recompute.h"

#include "core/events.h"
#include "dispatch/apply.h"
#include "dispatch/backward.h"
#include "dispatch/recording.h"
#include "dispatch/variable.h"

namespace wb {
namespace {

// Starts from the anchors alone, since a kept view may have been copied into another layout, which
// can change the order of a sum. It holds what the step itself held.
class ForwardAgain {
 public:
  explicit ForwardAgain(Recording& recording)
      : recording_(recording),
        graph_(recording.graph),
        node_count_(static_cast<NodeIndex>(graph_.nodes.size())),
        values_(graph_.values.size()),
        last_use_(values_.size(), kNoIndex) {
    for (NodeIndex index = 0; index < node_count_; ++index) {
      for (ValueIndex input : graph_.nodes[index].inputs) {
        last_use_[input] = std::max(last_use_[input], index);
      }
      for_each_saved(graph_, graph_.nodes[index],
                     [&](ValueIndex value, bool, size_t) { last_use_[value] = node_count_; });
    }
  }

  // False if some value is beyond reach, having lost an anchor.
  bool run() {
    for (NodeIndex index = 0; index < node_count_; ++index) {
      host::poll();
      const Node node = graph_.nodes[index];  // An open tape grows while kernels run.
      const bool is_anchored = node.op == &read_op || recording_.anchored_nodes.contains(index);
      if (!is_anchored && is_repeatable(*node.op)) repeat(node);
      for (const auto& side : {node.inputs, node.outputs}) {
        for (ValueIndex value : side) {
          if (last_use_[value] <= index) values_[value] = {};
        }
      }
    }
    for (ValueIndex value = 0; value < std::ssize(values_); ++value) {
      if (last_use_[value] == node_count_) fetch(value);
    }
    return is_whole_;
  }

  std::vector<Tensor>& saved() { return values_; }

 private:
  const Tensor& fetch(ValueIndex value) {
    if (!values_[value]) values_[value] = recording_.kept(Part::value, value);
    is_whole_ &= bool(values_[value]);
    return values_[value];
  }

  void repeat(const Node& node) {
    const auto inputs = mapped<Tensors>(node.inputs, [&](ValueIndex x) { return fetch(x); });
    if (!std::ranges::all_of(inputs, &Tensor::operator bool)) return;
    const Override there(placement.device, several_devices ? node.device : nullptr);
    const Tensors outputs = execute({*node.op, inputs, node.attrs});
    const auto is_number = [](const Tensor& x) { return is_unplaced(x) && x.rank() == 0; };
    for (size_t i = 0; i < outputs.size(); ++i) {
      // Arithmetic on numbers gives a number, which any device takes as it is.
      if (outputs[i].rank() == 0 && std::ranges::all_of(inputs, is_number)) {
        outputs[i].payload().unplaced = true;
      }
      values_[node.outputs[i]] = outputs[i];
      if (!recording_.is_kept(Part::value, node.outputs[i])) {
        recording_.keep(Part::value, node.outputs[i], outputs[i]);
      }
    }
  }

  Recording& recording_;
  const Graph& graph_;
  const NodeIndex node_count_;
  std::vector<Tensor> values_;
  std::vector<NodeIndex> last_use_;  // Past the last node for what a rule reads.
  bool is_whole_ = true;
};

class BackwardAgain final : public BackwardPass {
 public:
  BackwardAgain(Recording& recording, const PassRecord& pass, std::vector<Tensor>& saved)
      : BackwardPass(recording.graph, pass.node_count, pass.sources, saved),
        recording_(recording),
        pass_(pass) {
    for (const auto& [value, seed] : pass.seeds) add(value, seed);
  }

 private:
  void on_gradient(ValueIndex value, const Tensor& gradient) override {
    // A persistent tape may have been asked again meanwhile.
    if (recording_.last_pass.get() == &pass_ && !recording_.is_kept(Part::gradient, value)) {
      recording_.keep(Part::gradient, value, gradient);
    }
  }

  void on_node_done(NodeIndex node) override {
    for (ValueIndex output : graph_.nodes[node].outputs) saved_[output] = {};
  }

  Tensor term(NodeIndex node, size_t operand, Pullback& pullback) override {
    if (is_repeatable(*graph_.nodes[node].op)) return pullback.to(operand);
    return pass_.terms.at({node, operand});
  }

  Recording& recording_;
  const PassRecord& pass_;
};

}  // namespace

// Two threads that look at once both do the work, so neither finds a value missing.
void recompute(Recording& recording) {
  if (!recording.is_recomputable || !recording.has_dropped) return;
  const Unobserved hidden;
  const Override muted(events::is_muted, true);
  const Override phase(context.differentiating, kNoValue);
  const std::shared_ptr<const PassRecord> pass = recording.last_pass;
  recording.keep_everything();
  try {
    const Override as_then(threads_to_plan_for, recording.threads);
    ForwardAgain forward(recording);
    if (forward.run() && pass) {
      threads_to_plan_for = pass->threads;
      BackwardAgain(recording, *pass, forward.saved()).run();
    }
  } catch (const Error& error) {
    // If an op failed in its queue, or memory has run out, what was found so far stays.
    if (error.kind() != ErrorKind::memory && host::can_strike_anywhere(error)) throw;
  }
  if (recording.last_pass == pass && !recording.is_in_a_pass) recording.has_dropped = false;
}

}  // namespace wb
