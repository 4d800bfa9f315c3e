#include "graph/tracer.h"

#include <cstring>

#include "core/symbol.h"
#include "devices/parallel_device.h"
#include "dispatch/apply.h"
#include "dispatch/transcript.h"
#include "ops/ops.h"

namespace wb {
namespace {

using Role = ValueInfo::Role;

[[noreturn]] void refuse_leak() {
  fail(ErrorKind::runtime, "this tensor has no elements: it stood for a value while a function, a ",
       "branch or a loop was traced. Return it from there, or assign it to a Variable");
}

bool has_open_size(const TensorType& type) { return type.shape.count() == kUnknown; }

// Whether running it twice might show. Our own registered ops, such as "linalg.svd", have a dot.
bool may_have_effects(const Node& node) {
  const Routine* routine = routine_of(node.attrs);
  return routine ? routine->has_effects : node.op->definition && !std::strchr(node.op->name, '.');
}

}  // namespace

class Tracer::Placeholder final : public Symbol {
 public:
  Placeholder(std::weak_ptr<Tracer> tracer, ValueIndex index)
      : index(index), tracer_(std::move(tracer)) {}

  static const Placeholder& of(const Tensor& x) { return static_cast<Placeholder&>(x.payload()); }

  Tracer* live_tracer() const {
    const std::shared_ptr<Tracer> tracer = tracer_.lock();
    return tracer && tracer->is_live() ? tracer.get() : nullptr;
  }
  Tracer& tracer() const {
    Tracer* tracer = live_tracer();
    if (!tracer) refuse_leak();
    return *tracer;
  }
  Tensor evaluate() const override { return tracer().evaluate(index, "this"); }

  const ValueIndex index;

 private:
  const std::weak_ptr<Tracer> tracer_;
};

Tensor Tracer::add_input(const TensorType& type, Device& device) {
  if (has_open_size(type) && device.kind == Device::Kind::parallel) {
    fail(ErrorKind::value, "components that differ in length cannot be traced; unpack them");
  }
  has_open_sizes_ |= has_open_size(type);
  trace_.inputs.push_back(static_cast<ValueIndex>(trace_.slots.size()));
  return add_symbol(type, device, Role::watched);
}

Tensor Tracer::add_input(const Tensor& given, bool shares_id) {
  Tensor symbol = add_input(given.type(), given.device());
  if (given.payload().symbolic) return symbol;
  const ValueIndex input = trace_.inputs.back();
  given_[input] = given;
  if (!shares_id) return symbol;
  symbol = symbol.standing_for(given);
  every_symbol_.back().second = symbol.value();
  trace_.graph.values[input].id = given.id();
  index_.set(given.id(), input);
  return symbol;
}

Tensor Tracer::add_number(double value) {
  const Tensor symbol = add_input({DType::float64, {}}, cpu::host_device());
  const Tensor number = cpu::allocate(symbol.type());
  *host_data<double>(number) = value;
  symbol.payload().unplaced = number.payload().unplaced = true;
  numbers_[trace_.inputs.back()] = number;
  return symbol;
}

void Tracer::run(const std::function<void()>& function) {
  if (!is_live()) refuse_leak();
  const Override alone(context, Context());
  const Override unscoped(current_scope(), nullptr);
  const Override at_once(placement.asynchronous, false);
  const Pushed tracing(shared_from_this());
  context.staging = this;
  function();
}

void Tracer::name(const Tensor& x, std::string name) {
  const ValueIndex index = index_of(x);
  trace_.graph.values[index].name = std::make_shared<const std::string>(std::move(name));
}

void Tracer::keep(const Tensor& x) {
  const ValueIndex index = index_of(x);
  trace_.slots[index].is_kept = true;
}

Trace Tracer::finish(TensorSpan outputs, bool keeps_escaped) {
  for (const Tensor& output : outputs) trace_.outputs.push_back(index_of(output));
  // Only now, since an op's result is marked as a number after the op has been handled.
  for (const auto& [index, symbol] : symbols_) trace_.slots[index].is_number = is_unplaced(symbol);
  symbols_.clear(), reads_.clear(), previewed_.clear();
  if (keeps_escaped) add_escaped_outputs();
  close();
  return std::move(trace_);
}

void Tracer::add_escaped_outputs() {
  std::unordered_map<ValueIndex, size_t> positions;
  size_t count = 0;
  for (ValueIndex input : trace_.inputs) positions.try_emplace(input, count++);
  for (ValueIndex output : trace_.outputs) positions.try_emplace(output, count++);
  for (const auto& [value, symbol] : every_symbol_) {
    if (symbol.expired()) continue;
    const auto [entry, is_new] = positions.try_emplace(value, count);
    if (is_new) trace_.outputs.push_back(value), ++count;
    escaped_.emplace_back(symbol, entry->second);
  }
}

// This is the one place where a value changes. A symbol has had no elements for anyone to rely on,
// and its holders, which may be any Python object, cannot be found.
void Tracer::resolve_escaped(TensorSpan inputs, TensorSpan outputs) {
  for (const auto& [symbol, position] : std::exchange(escaped_, {})) {
    const auto value = std::const_pointer_cast<Value>(symbol.lock());
    if (!value) continue;
    const bool is_input = position < inputs.size();
    const Value& result =
        *(is_input ? inputs[position] : outputs[position - inputs.size()]).value();
    // A tape around the call knows it by the result's id, and one inside it by the symbol's.
    const ValueId id = is_input || context.top ? result.id : value->id;
    std::destroy_at(value.get());
    std::construct_at(value.get(), result.type, result.device, result.payload, result.layout, id);
  }
}

Tensors Tracer::handle(const Call& call) {
  Types types = infer(call);
  if (has_open_sizes_ || std::ranges::none_of(types, has_open_size)) {
    return add_call(call, std::move(types));
  }
  Tensors inputs;
  for (const Tensor& x : call.inputs) inputs.push_back(known(x, "the size of its result"));
  return execute({call.op, inputs, call.attrs});
}

Tensor Tracer::read(const Variable& variable) {
  Tensor& value = reads_[variable.id];
  if (value) return value;
  const Tensor& now = variable.peek();
  const ValueIndex source = index_of(variable);
  value = add_symbol(now.type(), now.device(), Role::computed);
  value.payload().unplaced = is_unplaced(now);
  Node& node = add_node(read_op, now.device());
  node.inputs = {source};
  node.outputs = {index_of(value)};
  if (assigned_.contains(source)) assigned_[node.outputs[0]] = assigned_[source];
  return value;
}

void Tracer::assign(Variable& variable, const Tensor& value) {
  const SmallVector<ValueIndex, 2> inputs{index_of(variable), index_of(value)};
  add_node(assign_op, variable.peek().device()).inputs = inputs;
  assigned_[inputs[0]] = inputs[1];
  reads_.erase(variable.id);
}

// A body works its attributes out from the sizes, so it cannot be written down without them. The
// op is kept whole instead, and its body serves only to find the type.
Tensor Tracer::compose(const Call& call, Tensor (*body)(const Call&)) {
  if (!has_open_sizes_) return body(call);
  const NodeIndex before = node_count();
  TensorType type = body(call).type();
  for (auto& nodes = trace_.graph.nodes; node_count() > before; nodes.pop_back()) {
    for (ValueIndex output : nodes.back().outputs) trace_.graph.values[output].producer = kNoIndex;
  }
  const Override outside(current_scope(), std::shared_ptr(current_scope()->parent));
  return add_call(call, only(std::move(type)))[0];
}

void Tracer::require_sizes(const char* what) const {
  if (has_open_sizes_) fail(ErrorKind::value, what, " needs the sizes that were left unknown");
}

void Tracer::escape(const Tensor& tensor, const char* how) {
  known(tensor, std::string_view(how) == "bool()" ? "a Python `if` or `while`" : how);
}

void Tracer::on_derivative(Part part, ValueId id, const Tensor& derivative) {
  const ValueIndex of = index_.find(id);
  if (of == kNoIndex || (part == Part::gradient && context.pushing_forward)) return;
  trace_.news.push_back({node_count(), part, of, index_of(derivative)});
}

void Tracer::on_request(const Request& given) {
  const auto request = std::make_shared<Request>(given);
  for (Request::Target& target : request->targets) target.value = index_.find(target.id);
  for (Request::Source& source : request->sources) source.value = index_.find(source.id);
  trace_.news.push_back({.nodes_before = node_count(), .request = request});
}

void Tracer::on_transfer(const Transfer& transfer, const Tensor& original) {
  const auto& nodes = trace_.graph.nodes;
  if (nodes.empty() || nodes.back().op != &to_device_op) return;
  if (nodes.back().inputs[0] != index_.find(original.id())) return;
  trace_.slots[nodes.back().outputs[0]].reason = transfer.reason;
}

Tensor Tracer::add_symbol(TensorType type, Device& device, Role role) {
  const auto index = static_cast<ValueIndex>(trace_.slots.size());
  Layout layout{row_major_strides(type.shape)};
  Tensor symbol(type, device, std::make_shared<Placeholder>(weak_from_this(), index), layout);
  const NodeIndex producer = role == Role::computed ? node_count() : kNoIndex;
  trace_.add_value({symbol.id(), std::move(type), &device, role, producer}, {});
  index_.set(symbol.id(), index);
  every_symbol_.emplace_back(index, symbol.value());
  if (symbol.rank() == 0) symbols_.emplace_back(index, symbol);
  return symbol;
}

ValueIndex Tracer::index_of(const Tensor& x) {
  std::shared_ptr<const std::string> name;
  if (x.payload().symbolic) {
    const Placeholder& symbol = Placeholder::of(x);
    if (&symbol.tracer() == this) return symbol.index;
    if (!is_body_) refuse_leak();
    name = symbol.tracer().trace_.graph.values[symbol.index].name;
  }
  // An upload keeps the id of the Python data that it came from.
  const ValueIndex seen = index_.find(x.id());
  if (seen != kNoIndex && &trace_.device(seen) == &x.device()) return seen;
  const ValueIndex index =
      trace_.add_value({x.id(), x.type(), &x.device(), Role::constant, kNoIndex, name},
                       {.held = x, .is_number = is_unplaced(x)});
  index_.set(x.id(), index);
  return index;
}

ValueIndex Tracer::index_of(const Variable& variable) {
  if (const ValueIndex seen = index_.find(variable.id); seen != kNoIndex) return seen;
  const Tensor& now = variable.peek();
  const ValueIndex index = trace_.add_value(
      {variable.id, now.type(), &now.device(), Role::variable, kNoIndex, variable.name},
      {.variable = std::const_pointer_cast<Variable>(variable.shared_from_this()),
       .is_number = is_unplaced(now)});
  index_.set(variable.id, index);
  trace_.variables.push_back(index);
  return index;
}

Node& Tracer::add_node(const Op& op, Device& device) {
  Node node{.op = &op, .device = &device};
  note_origin(node, trace_.graph, index_);
  return trace_.graph.nodes.emplace_back(std::move(node));
}

Tensors Tracer::add_call(const Call& call, Types&& types) {
  Device& device = placement.device ? *placement.device : place(call);
  const Routine* routine = routine_of(call.attrs);
  SmallVector<ValueIndex, 2> inputs, outputs;
  for (const Tensor& x : call.inputs) inputs.push_back(index_of(x));
  Tensors results;
  for (size_t i = 0; i < types.size(); ++i) {
    Device* home = routine                  ? routine->results[i].device
                   : &call.op == &unpack_op ? as_parallel(device).components[i]
                                            : &device;
    outputs.push_back(static_cast<ValueIndex>(trace_.slots.size()));
    results.push_back(add_symbol(std::move(types[i]), *home, Role::computed));
  }
  Node& node = add_node(call.op, device);
  node.attrs.assign(call.attrs.begin(), call.attrs.end());
  node.inputs = std::move(inputs);
  node.outputs = std::move(outputs);
  return results;
}

void Tracer::refuse_reading(std::string_view purpose) {
  refusal_ =
      joined(purpose, " needs the elements of a traced value, at ",
             host::describe(host::current_position()), ", but those differ from call to call. ",
             "Branch with wb.cond or wb.where, loop with wb.while_loop, or return the value");
  fail(ErrorKind::type, refusal_);
}

Tensor Tracer::known(const Tensor& x, std::string_view purpose) {
  if (x.payload().symbolic) {
    return Placeholder::of(x).tracer().evaluate(Placeholder::of(x).index, purpose);
  }
  if (given_.contains(index_.find(x.id())) && !readable_.contains(x.id())) refuse_reading(purpose);
  if (x.payload().exposed) volatile_read_ = "memory that another library can write";
  return x;
}

// Only what follows from constants and Python floats can be known. The trace then holds for those
// floats alone.
Tensor Tracer::evaluate(ValueIndex wanted, std::string_view purpose) {
  return compute(wanted, evaluated_, [&](ValueIndex value) -> Tensor {
    if (const Tensor& held = trace_.slots[value].held) return known(held, purpose);
    if (numbers_.contains(value)) {
      numbers_read_.push_back(std::ranges::find(trace_.inputs, value) - trace_.inputs.begin());
      return numbers_[value];
    }
    if (given_.contains(value) && readable_.contains(given_[value].id())) {
      return known(given_[value], purpose);
    }
    const NodeIndex producer = trace_.graph.values[value].producer;
    if (producer == kNoIndex) refuse_reading(purpose);
    if (const Node& node = trace_.graph.nodes[producer]; may_have_effects(node)) {
      if (node.inputs.empty()) refuse_reading(purpose);  // It takes from a queue.
      volatile_read_ = "the result of a registered op";
    }
    return {};
  });
}

Tensor Tracer::preview(const Tensor& x) {
  if (!x.payload().symbolic) return x;
  Tracer* tracer = Placeholder::of(x).live_tracer();
  return tracer ? tracer->preview(Placeholder::of(x).index) : Tensor();
}

Tensor Tracer::preview(ValueIndex wanted) {
  volatile_read_ = "the elements of a traced value";
  if (!allows_previews_) return {};
  struct Unavailable {};
  try {
    return compute(wanted, previewed_, [&](ValueIndex value) -> Tensor {
      const Trace::Slot& slot = trace_.slots[value];
      if (slot.held) return slot.held;
      if (slot.variable) return slot.variable->peek();
      if (numbers_.contains(value)) return numbers_[value];
      if (given_.contains(value)) return given_[value];
      const NodeIndex producer = trace_.graph.values[value].producer;
      if (producer == kNoIndex || may_have_effects(trace_.graph.nodes[producer])) {
        throw Unavailable();
      }
      return {};
    });
  } catch (const Unavailable&) {
    return {};
  }
}

Tensor Tracer::compute(ValueIndex wanted, Elements& found,
                       const std::function<Tensor(ValueIndex)>& source) {
  std::vector<ValueIndex> pending{wanted};
  while (!pending.empty()) {
    const ValueIndex value = pending.back();
    if (found.contains(value)) {
      pending.pop_back();
      continue;
    }
    if (Tensor elements = source(value)) {
      found[value] = std::move(elements);
      continue;
    }
    Node node = trace_.graph.nodes[trace_.graph.values[value].producer];
    if (assigned_.contains(value)) node.inputs = {assigned_[value]};
    Tensors inputs;
    for (ValueIndex input : node.inputs) {
      found.contains(input) ? inputs.push_back(found[input]) : pending.push_back(input);
    }
    if (inputs.size() < node.inputs.size()) continue;
    const Unobserved hidden;
    const Override there(placement.device, node.device);
    const Tensors results = node.op == &read_op ? inputs
                            : node.op->compose  ? wb::apply(*node.op, inputs, node.attrs)
                                                : execute({*node.op, inputs, node.attrs});
    for (size_t i = 0; i < results.size(); ++i) found[node.outputs[i]] = results[i];
  }
  return found[wanted];
}

}  // namespace wb
