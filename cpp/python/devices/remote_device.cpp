// A device on a Dask worker. Each value is a handle from workbench/cluster/_device.py, which
// gathers the ops and sends them.
#include "devices/remote_device.h"

#include <pybind11/stl.h>

#include "core/clock.h"
#include "devices/execute.h"
#include "devices/meter.h"
#include "devices/placement.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"
#include "python/bindings.h"
#include "python/devices/stored.h"
#include "python/tensor/arguments.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

struct Remote final : Stored {
  using Stored::Stored;
  std::shared_ptr<Receipt> receipt;
};

class WorkerDevice final : public RemoteDevice {
 public:
  // It holds the Python object that owns it, so neither is ever freed.
  WorkerDevice(std::string name, std::string description, py::handle self)
      : RemoteDevice(std::move(name), std::move(description)), self_(self.inc_ref()) {
    add_remote_device(*this);
  }

  // A registered op's kernel is this process's Python.
  bool supports(const Call& call) const override { return !call.op.definition; }

  Tensors execute(const Call& call, Types&& types) override {
    if (&call.op == &ops::summary) {
      return read_all(ask(self_, "_summarize", object_in(call.inputs[0])));
    }

    py::list inputs;
    for (const Tensor& x : call.inputs) {
      inputs.append(&x.device() == this ? object_in(x) : to_send(x.device().to_host(x)));
    }
    const auto receipt = std::make_shared<Receipt>(call.op, *this);
    const py::list handles = ask(self_, "_execute", receipt, call.op.name,
                                 by_name(call.op, call.attrs), inputs, types.size());
    Tensors outputs;
    for (TensorType& type : types) {
      const py::object handle = handles[outputs.size()];
      if (type.shape.count() == kUnknown) {
        const auto sizes = ask(self_, "_shape_of", handle).cast<std::vector<int64_t>>();
        type.shape = {sizes.begin(), sizes.end()};
      }
      outputs.push_back(remote(handle, type, receipt));
    }
    return outputs;
  }

  Tensor to_host(const Tensor& x) override {
    return expect_handle(ask(self_, "_download", object_in(x)), "a copy").peek();
  }

  Tensor from_host(const Tensor& x) override {
    const auto receipt = std::make_shared<Receipt>(to_device_op, *this);
    return remote(ask(self_, "_upload", receipt, to_send(x)), x.type(), receipt);
  }

  Tensor from_peer(const Tensor& x) override {
    const auto receipt = std::make_shared<Receipt>(to_device_op, *this);
    return remote(ask(self_, "_receive", receipt, object_in(x)), x.type(), receipt);
  }

  std::shared_ptr<Receipt> receipt_of(const Tensor& x) const override {
    return static_cast<const Remote&>(x.payload()).receipt;
  }

  std::optional<std::string> problem_of(const Tensor& x) override {
    return ask(self_, "_problem_of", object_in(x)).cast<std::optional<std::string>>();
  }

  void synchronize() override { ask(self_, "_synchronize"); }
  int64_t live_bytes() const override { return account_; }

 private:
  // It may wait to be sent, so it must not be in memory that another library can write.
  static py::object to_send(const Tensor& x) { return wrap(snapshot(x)); }

  Tensor remote(py::handle handle, const TensorType& type, std::shared_ptr<Receipt> receipt) {
    const auto payload = std::make_shared<Remote>(handle, type.nbytes(), account_);
    payload->receipt = std::move(receipt);
    return {type, *this, payload, Layout{row_major_strides(type.shape)}};
  }

  const py::handle self_;
  std::atomic<int64_t> account_ = 0;
};

}  // namespace

void bind_remote_device(py::module_& module) {
  py::class_<Receipt, std::shared_ptr<Receipt>>(module, "Receipt")
      .def("where", [](const Receipt& receipt) { return host::describe(receipt.position); })
      .def("settle", [](Receipt& receipt, int64_t start_ns, int64_t end_ns, std::string error) {
        if (!error.empty()) {
          meter::publish_failure(receipt.op, receipt.device, std::runtime_error(error));
        }
        receipt.reading = {start_ns, end_ns - start_ns, std::move(error)};
      });
  py::class_<WorkerDevice, Device>(module, "WorkerDevice")
      .def(py::init<std::string, std::string, py::handle>())
      .def_readwrite("_is_listed", &WorkerDevice::is_listed);
  module.def("handle_on_worker", [](py::handle x) {
    const Tensor& value = expect_handle(x, "x").peek();
    return is_remote(value) ? object_in(value) : py::none();
  });
  module.def("finish_work", [](Device& device) { device.synchronize(); });
  module.def("now_ns", now_ns);
}

}  // namespace wb::python
