// A device whose values are Python objects. workbench/_devices/custom.py stands between it and the
// user's methods, and checks what they return.
#include "devices/placement.h"
#include "ops/ops.h"
#include "python/bindings.h"
#include "python/devices/stored.h"
#include "python/tensor/arguments.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

class CustomDevice final : public Device {
 public:
  // The adapter holds the Python object that owns this, so neither is ever freed.
  CustomDevice(std::string name, std::string description, py::handle adapter)
      : Device(std::move(name), Kind::custom, std::move(description)), adapter_(adapter.inc_ref()) {
    add_custom_device(*this);
  }

  bool supports(const Call& call) const override {
    if (call.op.kernel) return !call.op.definition;
    if (&call.op == &ops::summary) return true;
    const Types types = wb::infer(call);
    const auto is_known = [](const TensorType& type) { return type.shape.count() != kUnknown; };
    return std::ranges::all_of(types, is_known) &&
           ask(adapter_, "supports", operation(call, types)).cast<bool>();
  }

  Tensors execute(const Call& call, Types&& types) override {
    // Looking must show what the device holds, and not its arithmetic on that.
    if (&call.op == &ops::summary) {
      return cpu::host_device().execute({call.op, only(to_host(call.inputs[0])), call.attrs},
                                        std::move(types));
    }
    py::list inputs;
    for (const Tensor& x : call.inputs) {
      inputs.append(object_in(&x.device() == this ? x : from_host(x.device().to_host(x))));
    }
    Tensors outputs;
    for (py::handle result : ask(adapter_, "execute", operation(call, types), inputs)) {
      outputs.push_back(stored(result, types[outputs.size()]));
    }
    return outputs;
  }

  Tensor to_host(const Tensor& x) override {
    const py::object copy = ask(adapter_, "copy_out", object_in(x), to_python(x.type()));
    return snapshot(expect_handle(copy, "a copy").peek());
  }

  Tensor from_host(const Tensor& x) override {
    return stored(ask(adapter_, "copy_in", wrap(cpu::host_device().from_host(x))), x.type());
  }

  int64_t live_bytes() const override { return account_; }

 private:
  static py::tuple operation(const Call& call, const Types& types) {
    const auto on_cpu = [&op = call.op, attrs = Attrs(call.attrs.begin(), call.attrs.end())](
                            const py::list& objects) {
      Tensors inputs;
      for (py::handle x : objects) inputs.push_back(expect_handle(x, "an input").peek());
      return wrap_all(wb::apply(op, inputs, attrs));
    };
    return py::make_tuple(call.op.name, by_name(call.op, call.attrs),
                          to_python(types_of(call.inputs)), to_python(types),
                          py::cpp_function(on_cpu));
  }

  Tensor stored(py::handle object, const TensorType& type) {
    return {type, *this, std::make_shared<Stored>(object, type.nbytes(), account_),
            Layout{row_major_strides(type.shape)}};
  }

  const py::handle adapter_;
  std::atomic<int64_t> account_ = 0;
};

}  // namespace

void bind_custom_device(py::module_& module) {
  py::class_<CustomDevice, Device>(module, "CustomDevice")
      .def(py::init<std::string, std::string, py::handle>());
}

}  // namespace wb::python
