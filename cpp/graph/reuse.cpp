#include "graph/reuse.h"

#include "core/storage.h"
#include "graph/control_flow.h"
#include "graph/fingerprint.h"
#include "graph/passes.h"

namespace wb {
namespace {

// Empty unless they lie in one piece in host memory, and will stay as they are.
std::optional<std::string_view> bytes_of(const Trace& trace, ValueIndex constant) {
  const Tensor* x = fixed_elements(trace, constant);
  if (!x || x->device().kind != Device::Kind::host || !x->is_contiguous()) return std::nullopt;
  return std::string_view(host_data<char>(*x), x->type().nbytes());
}

class TraceFingerprint : public Fingerprint {
 public:
  explicit TraceFingerprint(const ObjectKey& key_of) : key_of_(key_of) {}

  // The constants of a body count by their elements, since they cannot be made inputs.
  void add_trace(const Trace& trace, bool is_body) {
    add(trace.inputs), add(trace.outputs), add(trace.slots.size()), add(trace.graph.nodes.size());
    for (ValueIndex value = 0; value < std::ssize(trace.slots); ++value) {
      const Trace::Slot& slot = trace.slots[value];
      add(trace.type(value).dtype), add(trace.type(value).shape), add(&trace.device(value));
      add(slot.variable), add(slot.is_number), add(slot.is_kept), add(bool(slot.held));
      if (!is_body || !slot.held) continue;
      const auto elements = bytes_of(trace, value);
      add(elements.has_value());
      elements ? void(bytes += *elements) : add(slot.held.id());
    }
    for (const Node& node : trace.graph.nodes) {
      add(node.op), add(node.device), add(node.inputs), add(node.outputs);
      // A custom gradient's rule is new at each call, and only a body is ever differentiated.
      if (node.op->derivative.wrap_rule && !is_body) continue;
      for (const Attr& attr : node.attrs) add_attribute(attr);
    }
  }

 private:
  void add_attribute(const Attr& attr) {
    if (const auto* object = std::get_if<host::Object>(&attr.variant())) {
      return add(key_of_(*object));
    }
    const auto* flow = dynamic_cast<const ControlFlow*>(routine_of({&attr, 1}));
    if (!flow) return add(attr);
    add(flow->seeded);
    for (const auto& [name, body] : flow->bodies) add(name), add_trace(body->traced, true);
  }

  const ObjectKey& key_of_;
};

}  // namespace

std::string fingerprint(const Trace& trace, const ObjectKey& key_of) {
  TraceFingerprint print(key_of);
  print.add_trace(trace, false);
  return std::move(print.bytes);
}

std::vector<ValueIndex> changed_constants(const Trace& trace, const Trace& earlier) {
  std::vector<ValueIndex> changed;
  for (ValueIndex value = 0; value < std::ssize(trace.slots); ++value) {
    const Tensor &now = trace.slots[value].held, &before = earlier.slots.at(value).held;
    if (!now || now.value() == before.value()) continue;
    const auto elements = bytes_of(trace, value);
    if (!elements || elements != bytes_of(earlier, value)) changed.push_back(value);
  }
  return changed;
}

void lift_constants(Trace& trace, const std::vector<ValueIndex>& constants) {
  static const auto name = std::make_shared<const std::string>("changing constant");
  for (ValueIndex value : constants) {
    trace.slots.at(value).held = {};
    trace.graph.values[value].role = ValueInfo::Role::watched;
    trace.graph.values[value].name = name;
    trace.inputs.push_back(value);
  }
}

}  // namespace wb
