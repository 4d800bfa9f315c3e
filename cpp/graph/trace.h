// The graph of a traced function, with what it needs in order to run.
//
// Passes add, drop and rewire nodes, but a value keeps its position for good. That is what lets
// the stages of one function be compared.
#pragma once

#include "core/graph.h"
#include "core/routine.h"
#include "dispatch/request.h"
#include "dispatch/transfer.h"
#include "dispatch/variable.h"

namespace wb {

struct Trace {
  // What a trace knows of a value beside its `ValueInfo`.
  struct Slot {
    Tensor held{};  // The elements of a constant.
    std::shared_ptr<Variable> variable{};
    bool is_number = false;  // It is unplaced: any device takes it as it is.
    bool is_kept = false;    // The user asked that it survive every pass.
    Transfer::Reason reason = Transfer::Reason::requested;  // If a copy made it.
  };

  // What happens to memory around one node.
  struct Step {
    SmallVector<ValueIndex, 2> releases;  // The values that no later node needs.
    bool may_overwrite = false;           // Whether its first input is one, and fits its result.
  };

  // What a tape inside the function told the handlers, to be told again at each replay.
  struct News {
    NodeIndex nodes_before;
    Part part = Part::value;
    ValueIndex of = kNoIndex, derivative = kNoIndex;
    std::shared_ptr<const Request> request{};
  };

  ValueIndex add_value(const ValueInfo& info, Slot slot) {
    graph.values.push_back(info);
    slots.push_back(std::move(slot));
    return static_cast<ValueIndex>(slots.size() - 1);
  }

  const TensorType& type(ValueIndex value) const { return graph.values[value].type; }
  Device& device(ValueIndex value) const { return *graph.values[value].device; }
  // Whether a node that reads one may as well read the other.
  bool are_alike(ValueIndex a, ValueIndex b) const;

  // Whether the node must run, in its turn, even if nothing uses its results.
  bool is_pinned(const Node& node) const;
  // Whether its variables are still on the devices where the trace found them.
  bool variables_fit() const;

  // Takes `nodes` in place of those it has. Whatever referred to those by position is put right.
  void set_nodes(std::vector<Node> nodes);

  Graph graph;
  std::vector<Slot> slots;
  std::vector<ValueIndex> inputs, outputs, variables;
  std::vector<Step> plan;  // By node. Without one, every value lives until the call ends.
  std::vector<News> news;
};

// The op of a node that gives a variable, its first input, the value of its second.
extern const Op& assign_op;

// The types of a node whose one attribute is a routine, and the results of running that.
Types routine_types(const Call& call);
Tensors routine_kernel(const Call& call, const Types&);

// Null unless the node holds one.
const Routine* routine_of(AttrSpan attrs);

}  // namespace wb
