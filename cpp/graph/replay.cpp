#include "graph/replay.h"

#include <unordered_map>

#include "dispatch/apply.h"
#include "graph/frame.h"

namespace wb {
namespace {

// A custom gradient is Python that closed over the symbols of the trace. While it runs, this puts
// the values of one call in their place.
using Bindings = std::unordered_map<ValueId, Tensor>;

class Substitution final : public Handler {
 public:
  explicit Substitution(std::shared_ptr<const Bindings> bindings)
      : bindings_(std::move(bindings)) {}

  Tensors bound(TensorSpan tensors) const {
    return mapped<Tensors>(tensors, [&](const Tensor& x) {
      const auto binding = x ? bindings_->find(x.id()) : bindings_->end();
      return binding == bindings_->end() ? x : binding->second;
    });
  }

  Tensors handle(const Call& call) override {
    return dispatch({call.op, bound(call.inputs), call.attrs});
  }
  Tensor read(const Variable& variable) override { return variable.read(); }
  void escape(const Tensor& tensor, const char* how) override { note_escape(tensor, how); }

 private:
  const std::shared_ptr<const Bindings> bindings_;
};

class Replay {
 public:
  Replay(const Trace& trace, TensorSpan inputs)
      : trace_(trace), frame_(trace, inputs), ids_(trace.slots.size(), kNoValue) {
    const auto closes_over = [](const Node& node) { return node.op->derivative.wrap_rule; };
    if (std::ranges::any_of(trace.graph.nodes, closes_over)) {
      bindings_ = std::make_shared<Bindings>();
    }
    for (ValueIndex input : trace.inputs) note(input);
  }

  Tensors run() {
    for (NodeIndex index = 0; index < std::ssize(trace_.graph.nodes); ++index) {
      if (index % 16 == 0) host::poll();
      run_node(trace_.graph.nodes[index]);
      tell_news(index + 1);
      frame_.release(index);
    }
    return frame_.outputs();
  }

 private:
  void run_node(const Node& node) {
    const Override at_line(host::pinned_position, &node.position);
    const Override inside(current_scope(), scope_for(node.scope.get()));
    const Override tangent(context.pushing_forward, context.pushing_forward || node.for_tangent);
    const Override phase(context.differentiating, differentiated_by(node));
    if (const auto wrap_rule = node.op->derivative.wrap_rule) {
      std::vector<Attr> attrs = node.attrs;
      attrs[0] = wrap_rule(attrs[0], [bindings = bindings_](const std::function<Tensors()>& rule) {
        const auto substitution = std::make_shared<Substitution>(bindings);
        const Pushed substituting(substitution);
        return substitution->bound(rule());
      });
      frame_.dispatch_node(node, attrs);
    } else {
      frame_.dispatch_node(node, node.attrs);
    }
    for (ValueIndex output : node.outputs) note(output);
  }

  void note(ValueIndex value) {
    ids_[value] = frame_.at(value).id();
    if (bindings_) (*bindings_)[trace_.graph.values[value].id] = frame_.at(value);
  }

  ValueId id_of(ValueIndex value) const {
    return ids_[value] != kNoValue ? ids_[value] : trace_.graph.values[value].id;
  }

  ValueId differentiated_by(const Node& node) const {
    if (node.phase != Phase::backward) return context.differentiating;
    if (node.forward == kNoIndex) return fresh_id();
    return id_of(trace_.graph.nodes[node.forward].outputs[0]);
  }

  // Each call has scopes of its own, or a view would fold two calls into one box.
  std::shared_ptr<const Scope> scope_for(const Scope* traced) {
    SmallVector<const Scope*, 4> missing;
    for (; !scopes_.contains(traced); traced = traced->parent.get()) missing.push_back(traced);
    std::shared_ptr<const Scope> scope = scopes_[traced];
    for (; !missing.empty(); missing.pop_back()) {
      const Scope& next = *missing.back();
      scopes_[&next] = scope = std::make_shared<const Scope>(
          Scope{fresh_id(), next.name, scope, next.position, next.path, next.is_update});
    }
    return scope;
  }

  void tell_news(NodeIndex nodes_run) {
    for (; told_ < trace_.news.size() && trace_.news[told_].nodes_before <= nodes_run; ++told_) {
      const Trace::News& news = trace_.news[told_];
      if (!news.request) {
        context.tell(&Handler::on_derivative, news.part, id_of(news.of),
                     frame_.at(news.derivative));
        continue;
      }
      Request request = *news.request;
      const auto renew = [&](auto& party) {
        if (party.value != kNoIndex) party.id = id_of(party.value);
      };
      std::ranges::for_each(request.targets, renew);
      std::ranges::for_each(request.sources, renew);
      context.tell(&Handler::on_request, request);
    }
  }

  const Trace& trace_;
  Frame frame_;
  std::vector<ValueId> ids_;
  std::shared_ptr<Bindings> bindings_;
  std::unordered_map<const Scope*, std::shared_ptr<const Scope>> scopes_{
      {nullptr, current_scope()}};
  size_t told_ = 0;
};

}  // namespace

Tensors replay(const Trace& trace, TensorSpan inputs) { return Replay(trace, inputs).run(); }

}  // namespace wb
