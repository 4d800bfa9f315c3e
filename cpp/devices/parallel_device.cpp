#include "devices/parallel_device.h"

#include "devices/execute.h"
#include "devices/pending.h"

namespace wb {
namespace {

// Below this a CPU is done before another thread would have woken up.
constexpr int64_t kElementsWorthAThread = 1 << 15;

struct Packed final : Payload {
  explicit Packed(Tensors parts) : parts(std::move(parts)) {}

  int64_t nbytes() const override {
    int64_t total = 0;
    for (const Tensor& part : parts) total += part.payload().nbytes();
    return total;
  }

  const Tensors parts;
};

auto& parallel_devices = *new std::vector<ParallelDevice*>;

std::string listed(const std::vector<Device*>& devices) {
  std::string text;
  for (const Device* device : devices) text += (text.empty() ? "" : ", ") + device->name();
  return text;
}

}  // namespace

ParallelDevice::ParallelDevice(std::vector<Device*> given)
    : Device(joined("parallel:", all().size()), Kind::parallel, listed(given) + " as one"),
      number(std::ssize(all())),
      components(std::move(given)) {
  while (queues_.size() < components.size()) queues_.push_back(&Queue::create());
  parallel_devices.push_back(this);
}

const std::vector<ParallelDevice*>& ParallelDevice::all() { return parallel_devices; }

bool ParallelDevice::supports(const Call& call) const {
  if (call.op.kernel) return !call.op.definition;
  return std::ranges::all_of(components, [&](const Device* one) { return one->supports(call); });
}

Tensors ParallelDevice::execute(const Call& call, Types&& types) {
  const size_t count = components.size();
  const auto start = [&](size_t index, bool on_a_thread) {
    Tensors inputs;
    for (const Tensor& x : call.inputs)
      inputs.push_back(is_packed(x) ? components_of(x)[index] : x);
    const Call share{call.op, inputs, call.attrs};
    if (!on_a_thread) return run_kernel(*components[index], share, infer(share));
    return defer(*queues_[index], *components[index], share, infer(share), [this, index] {
      return std::shared_ptr<Failure>(new Failure{host::caught(label(index))});
    });
  };

  // The first replica runs on this thread, so it starts last.
  std::vector<Tensors> results(count);
  std::vector<bool> is_away(count);
  for (size_t i = 1; i < count; ++i) {
    is_away[i] = deserves_a_thread(i, call, types);
    if (is_away[i]) results[i] = start(i, true);
  }
  for (size_t i = 0; i < count; ++i) {
    if (!is_away[i]) results[i] = as_replica(i, [&] { return start(i, false); });
  }

  Tensors outputs;
  for (size_t output = 0; output < types.size(); ++output) {
    Tensors parts;
    for (const Tensors& result : results) parts.push_back(ready(result[output]));
    outputs.push_back(join(std::move(parts)));
  }
  return outputs;
}

// A GPU's launch returns at once, and a pending value must know its shape.
bool ParallelDevice::deserves_a_thread(size_t index, const Call& call, const Types& types) const {
  int64_t elements = 0;
  for (const TensorType& type : types) {
    if (type.shape.count() == kUnknown) return false;
    elements = std::max(elements, type.shape.count());
  }
  for (const Tensor& x : call.inputs) elements = std::max(elements, x.count());
  const Kind its_kind = components[index]->kind;
  return its_kind == Kind::custom || (its_kind == Kind::host && elements >= kElementsWorthAThread);
}

Tensor ParallelDevice::from_host(const Tensor& tensor) {
  Tensors parts;
  for (Device* component : components) parts.push_back(component->from_host(tensor));
  return join(std::move(parts));
}

bool ParallelDevice::queues_its_own_ops() const {
  return std::ranges::any_of(components, &Device::queues_its_own_ops);
}

void ParallelDevice::synchronize() {
  for (size_t i = 0; i < components.size(); ++i) {
    as_replica(i, [&] { return components[i]->synchronize(), Tensors(); });
  }
}

void ParallelDevice::refuse_copy_out() const {
  fail(ErrorKind::runtime, "a tensor on ", name(), " is one for each of ", listed(components),
       ", and cannot leave as one; take them with x.device.unpack(x), or move a module with .to");
}

Tensor ParallelDevice::join(Tensors parts) {
  TensorType type = packed_type(parts);
  Layout layout{parts[0].strides()};
  return {std::move(type), *this, std::make_shared<Packed>(std::move(parts)), std::move(layout)};
}

std::string ParallelDevice::label(size_t index) const {
  return joined("in replica ", index, ", on ", components[index]->name());
}

TensorSpan components_of(const Tensor& x) { return static_cast<const Packed&>(x.payload()).parts; }

TensorType packed_type(TensorSpan parts) {
  TensorType type = parts[0].type();
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].dtype() != type.dtype) {
      fail(ErrorKind::type, "the components must share a dtype, but number 0 is ", type.dtype,
           " and number ", i, " is ", parts[i].dtype());
    }
    if (parts[i].rank() != type.shape.rank()) {
      fail(ErrorKind::value, "the components must have as many axes, but number 0 has the shape ",
           parts[0].shape(), " and number ", i, " has ", parts[i].shape());
    }
    for (int axis = 0; axis < type.shape.rank(); ++axis) {
      if (parts[i].shape()[axis] != type.shape[axis]) type.shape[axis] = kUnknown;
    }
  }
  return type;
}

}  // namespace wb
