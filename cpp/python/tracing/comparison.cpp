// Two stages of a trace as one graph to draw: the later one, with the nodes that it has lost put
// back among the others, and each fused node opened into a scope around its parts.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <map>
#include <set>

#include "python/tracing/stages.h"

namespace wb::python {
namespace {

enum class Change : int32_t { none, removed, added, fused };
constexpr const char* kChangeNames[] = {"none", "removed", "added", "fused"};

// Past the id of any real scope. With its first result added, a fused node's is alike at each
// stage.
constexpr uint64_t kFusedScopes = uint64_t{1} << 62;

using SharedScope = std::shared_ptr<const Scope>;

std::span<const Node> parts_or_self(const Node& node) {
  const Fusion* fusion = fusion_of(node);
  return fusion ? std::span(fusion->nodes) : std::span(&node, 1);
}

// The innermost that holds them all.
SharedScope scope_around(std::span<const Node> nodes) {
  SharedScope shared = nodes[0].scope;
  for (const Node& node : nodes) {
    if (node.scope == shared) continue;
    std::set<const Scope*> around;
    for (const Scope* s = node.scope.get(); s; s = s->parent.get()) around.insert(s);
    while (shared && !around.contains(shared.get())) shared = SharedScope(shared->parent);
  }
  return shared;
}

class Comparison {
 public:
  Comparison(const Trace& traced, const Trace& before, const Trace& after)
      : traced_(traced),
        before_(before),
        after_(after),
        ranks_(std::max(before.slots.size(), after.slots.size()), kNoIndex) {
    const std::vector<const Node*> made_before = makers(before), made_after = makers(after);
    place(after, [&](const Node& node) -> std::optional<Change> {
      if (node.outputs.empty()) return Change::none;
      const Node* earlier = made_before[node.outputs[0]];
      if (!earlier) return Change::added;
      return fusion_of(node) && !fusion_of(*earlier) ? Change::fused : Change::none;
    });
    // No pass both drops an assignment and changes what the others read.
    auto staying = effects(after);
    const bool all_stay = staying.size() == effects(before).size();
    place(before, [&](const Node& node) -> std::optional<Change> {
      const bool stays = node.outputs.empty() ? all_stay || staying.extract(inputs_of(node))
                                              : made_after[node.outputs[0]] != nullptr;
      return stays ? std::nullopt : std::optional(Change::removed);
    });
    std::ranges::stable_sort(steps_, {}, &Step::rank);
  }

  // By change, how many of each op it touched.
  std::map<std::string_view, std::map<std::string_view, int>> tally() const {
    std::map<std::string_view, std::map<std::string_view, int>> counts;
    for (const Step& step : steps_) {
      if (step.change == Change::none) continue;
      auto& by_op = counts[kChangeNames[static_cast<int>(step.change)]];
      const bool is_opened = step.change == Change::fused;
      for (const Node& x : is_opened ? parts_or_self(*step.node) : std::span(step.node, 1)) {
        ++by_op[x.op->name];
      }
    }
    return counts;
  }

  // The recording, and a row for each of its nodes: the node of `after` that it stands for, its
  // change, whether it is a part of a fused one, and the variable that it assigns.
  py::tuple drawn() const {
    const Trace& longer = before_.slots.size() > after_.slots.size() ? before_ : after_;
    Graph graph{{}, longer.graph.values};
    for (ValueInfo& value : graph.values) value.producer = kNoIndex;
    std::vector<int32_t> rows;
    const auto add = [&](Node node, NodeIndex origin, Change change, bool is_part) {
      // An assignment is named after its variable, which needs no box for that.
      const bool assigns = std::string_view(node.op->name) == "assign" && node.outputs.empty() &&
                           node.inputs.size() == 2;
      rows.insert(rows.end(), {origin, static_cast<int32_t>(change), is_part,
                               assigns ? node.inputs[0] : kNoIndex});
      if (assigns) node.inputs = {ValueIndex{node.inputs[1]}};
      for (ValueIndex x : node.outputs) graph.values[x].producer = graph.nodes.size();
      node.forward = kNoIndex;
      graph.nodes.push_back(std::move(node));
    };
    for (const Step& step : steps_) {
      const Node& node = *step.node;
      const Fusion* fusion = fusion_of(node);
      const SharedScope scope =
          fusion ? std::make_shared<const Scope>(kFusedScopes + node.outputs[0], "fused",
                                                 scope_around(fusion->nodes), node.position)
                 : node.scope;
      for (Node part : parts_or_self(node)) {
        part.scope = scope;
        add(std::move(part), step.origin, step.change, fusion);
      }
    }
    if (!after_.outputs.empty()) {
      Node end{.op = &stand_in("return", {}), .device = &after_.device(after_.outputs[0])};
      end.inputs = {after_.outputs.begin(), after_.outputs.end()};
      add(std::move(end), kNoIndex, Change::none, false);
    }
    const auto recording = recording_of(after_, std::move(graph));
    for (ValueIndex x = 0; x < std::ssize(before_.slots); ++x) {
      const Tensor& held = before_.slots[x].held;
      if (held && !recording->has(Part::value, x)) recording->keep(Part::value, x, held);
    }
    return py::make_tuple(recording,
                          py::array_t<int32_t>({rows.size() / 4, size_t{4}}, rows.data()));
  }

 private:
  struct Step {
    const Node* node;
    NodeIndex origin;
    Change change;
    NodeIndex rank;
  };

  static std::vector<ValueIndex> inputs_of(const Node& node) {
    return {node.inputs.begin(), node.inputs.end()};
  }

  // The inputs of each node that has no result to be known by.
  static std::multiset<std::vector<ValueIndex>> effects(const Trace& trace) {
    std::multiset<std::vector<ValueIndex>> found;
    for (const Node& node : trace.graph.nodes) {
      if (node.outputs.empty()) found.insert(inputs_of(node));
    }
    return found;
  }

  // By value, the node that makes it, if only for its own use.
  std::vector<const Node*> makers(const Trace& trace) const {
    std::vector<const Node*> found(ranks_.size());
    for (const Node& node : trace.graph.nodes) {
      for (const Node& part : parts_or_self(node)) {
        for (ValueIndex output : part.outputs) found[output] = &node;
      }
    }
    return found;
  }

  // Fusion puts nodes off until they are needed, which would tear scopes apart. So each is ranked
  // where it was traced, though never ahead of what it reads.
  void place(const Trace& trace, const auto& change_of) {
    std::multimap<ValueIndex, NodeIndex> assignments;
    for (NodeIndex index = 0; const Node& node : traced_.graph.nodes) {
      if (node.outputs.empty() && !node.inputs.empty()) assignments.emplace(node.inputs[0], index);
      ++index;
    }
    NodeIndex rank = 0;  // One that was never traced follows the node before it.
    for (NodeIndex index = 0; index < std::ssize(trace.graph.nodes); ++index) {
      const Node& node = trace.graph.nodes[index];
      if (!node.outputs.empty()) {
        const ValueIndex last = parts_or_self(node).back().outputs[0];
        if (last < std::ssize(traced_.slots)) rank = traced_.graph.values[last].producer;
      } else if (!node.inputs.empty() && assignments.contains(node.inputs[0])) {
        rank = assignments.extract(assignments.lower_bound(node.inputs[0])).mapped();
      }
      for (ValueIndex input : node.inputs) rank = std::max(rank, ranks_[input]);
      const std::optional<Change> change = change_of(node);
      if (!change) continue;
      for (ValueIndex output : node.outputs) ranks_[output] = rank;
      steps_.push_back({&node, change == Change::removed ? kNoIndex : index, *change, rank});
    }
  }

  const Trace &traced_, &before_, &after_;
  std::vector<NodeIndex> ranks_;  // By value, that of the step which makes it.
  std::vector<Step> steps_;
};

}  // namespace

void bind_comparison(py::module_& module) {
  module.def("tally_changes", [](const Trace& before, const Trace& after) {
    return Comparison(before, before, after).tally();
  });
  module.def("draw_changes", [](const Trace& traced, const Trace& before, const Trace& after) {
    return Comparison(traced, before, after).drawn();
  });
}

}  // namespace wb::python
