#include "devices/gpu/gpu_device.h"

#include <pthread.h>

#include <cstring>
#include <thread>

#include "core/clock.h"
#include "core/events.h"
#include "core/host.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/gpu/codegen/binary_cache.h"
#include "devices/gpu/kernels/common.h"

namespace wb::gpu {
namespace {

void clear(const Tensor& fault) {
  constexpr int64_t kNone[3] = {};
  gpu_of(fault).driver().write(buffer_of(fault).address(), kNone, sizeof(kNone));
}

void raise_if_failed(const Buffer& buffer) {
  const IndexCheck& check = *buffer.check;
  if (check.error && buffer.last_indexing >= check.failed_launch) throw *check.error;
}

}  // namespace

void check_process() {
  if (is_forked) {
    fail(ErrorKind::runtime, "a GPU cannot be used after fork; start the process with \"spawn\"");
  }
}

void verify(const Tensor& x) {
  const std::shared_ptr<IndexCheck> check = is_on_gpu(x) ? buffer_of(x).check : nullptr;
  if (!check) return;
  const Tensor held = x;  // Another thread may update its handle during the wait.
  if (!check->is_settled) held.device().synchronize();
  raise_if_failed(buffer_of(held));
}

GpuDevice::GpuDevice(std::string name, std::unique_ptr<Driver> driver)
    : Device(std::move(name), driver->properties.is_gpu ? Kind::gpu : Kind::accelerator,
             driver->properties.description),
      driver_(std::move(driver)),
      pool_(*driver_, this->name().c_str()) {
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

bool GpuDevice::supports(const Call& call) const {
  if (call.op.kernel) return !call.op.definition;  // A user's op is NumPy's work.
  const Kernel& kernel = kernels_.of(call.op);
  if (!kernel.fill && !kernel.make) return false;
  const auto takes = [&](DType dtype) { return kernel.only_moves || computes_in(dtype); };
  for (const Tensor& x : call.inputs) {
    if (!takes(x.dtype()) || x.rank() > kMaxAxes) return false;
  }
  for (size_t i = 0; i < call.attrs.size(); ++i) {
    const bool is_dtype = call.op.attributes[i].kind == Attribute::Kind::dtype;
    if (is_dtype && !takes(call.attrs[i].dtype())) return false;
  }
  return !kernel.takes || kernel.takes(*this, call);
}

bool GpuDevice::computes_in(DType dtype) const {
  return !is_complex(dtype) && (dtype != DType::float64 || driver_->properties.has_double);
}

Tensors GpuDevice::execute(const Call& call, Types&& types) {
  check_process();
  const Kernel& kernel = kernels_.of(call.op);
  if (!kernel.fill && !kernel.make)
    fail(ErrorKind::runtime, "there is no kernel for it on ", name());
  return checked(call.inputs, [&] {
    const Tensors inputs = upload_numbers(call);
    if (kernel.make) return kernel.make(*this, {call.op, inputs, call.attrs}, types);
    Tensor out = allocate(std::move(types[0]));
    kernel.fill({call.op, inputs, call.attrs}, out);
    return only(std::move(out));
  });
}

void GpuDevice::note_indexing_launch() {
  if (!check_) check_ = std::make_shared<IndexCheck>();
  ++indexing_launches_;
}

Tensors GpuDevice::checked(TensorSpan inputs, const std::function<Tensors()>& launch) {
  std::shared_ptr<IndexCheck> check;
  int64_t last = 0;
  for (const Tensor& x : inputs) {
    if (&x.device() != this || !buffer_of(x).check) continue;
    const Buffer& theirs = buffer_of(x);
    raise_if_failed(theirs);
    if (!theirs.check->is_settled && theirs.last_indexing > last) {
      check = theirs.check, last = theirs.last_indexing;
    }
  }
  const int64_t before = indexing_launches_;
  Tensors outputs = launch();
  if (indexing_launches_ != before && check_) check = check_, last = indexing_launches_;
  for (size_t i = 0; check && i < outputs.size(); ++i) {
    if (&outputs[i].device() != this) continue;
    Buffer& buffer = buffer_of(outputs[i]);
    buffer.check = check, buffer.last_indexing = last;
  }
  return outputs;
}

Tensor GpuDevice::execute_in_place(const Call& call) {
  check_process();
  const Kernel& kernel = kernels_.of(call.op);
  const Tensor& target = call.inputs[0];
  if (!kernel.in_place || !target.is_contiguous() || buffer_of(target).is_number) return {};
  const host::Indivisible indivisible;
  return checked(call.inputs, [&] {
    Tensor out = target.alias();
    kernel.fill({call.op, upload_numbers(call), call.attrs}, out);
    return only(std::move(out));
  })[0];
}

Tensor GpuDevice::to_host(const Tensor& tensor) {
  check_process();
  verify(tensor);  // First, since a compact copy would not remember a bad index.
  const int64_t size = itemsize(tensor.dtype());
  // From its lowest element to its highest, unless most of that is other values' elements.
  int64_t low = 0, high = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
    (reach < 0 ? low : high) += reach;
  }
  const int64_t span = tensor.count() == 0 ? 0 : high - low + 1;
  if (span > 2 * tensor.count() && tensor.rank() <= kMaxAxes) return to_host(contiguous(tensor));

  const Tensor staged = cpu::allocate({tensor.dtype(), {span}});
  synchronize();
  if (Buffer& buffer = buffer_of(tensor); buffer.is_number) {
    std::memcpy(host_data(staged), buffer.number.data(), span * size);
  } else if (span > 0) {
    const host::Unlocked unlocked;
    driver_->read(host_data(staged), buffer.address(), (tensor.layout().offset + low) * size,
                  span * size);
  }
  return staged.view(tensor.shape(), {tensor.strides(), span == 0 ? 0 : -low});
}

Tensor GpuDevice::from_host(const Tensor& tensor) {
  check_process();
  if (tensor.rank() == 0) {
    Buffer::Bytes number{};
    std::memcpy(number.data(), host_data(tensor), tensor.type().nbytes());
    return {tensor.type(), *this, std::make_shared<Buffer>(pool_, tensor.type().nbytes(), number),
            Layout()};
  }
  const Tensor out = allocate(tensor.type()), elements = cpu::contiguous(tensor);
  if (out.count() > 0) {
    timer_.before_work();
    const host::Unlocked unlocked;
    driver_->write(buffer_of(out).address(), host_data(elements), out.type().nbytes());
  }
  return out;
}

// It asks again and again, since a driver's own wait could not be interrupted. It asks about a
// mark, since other threads may never let the queue run empty.
void GpuDevice::wait_for_submitted_work() {
  constexpr int64_t kSpinNs = 200'000;
  if (driver_->is_idle()) return;
  const std::unique_ptr<Marker> end = driver_->mark();
  for (const int64_t start = now_ns(); !end->is_reached(); host::poll()) {
    if (now_ns() - start < kSpinNs) continue;
    const host::Unlocked unlocked;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void GpuDevice::synchronize() {
  if (is_forked) return;
  wait_for_submitted_work();
  const std::shared_ptr<IndexCheck> check = std::exchange(check_, nullptr);
  if (!check) return;
  int64_t fault[3];
  driver_->read(fault, buffer_of(index_fault_).address(), 0, sizeof(fault));
  check->is_settled = true;
  if (fault[0] == 0) return;
  check->failed_launch = fault[0];
  clear(index_fault_);
  const std::string message = joined("an earlier op on ", name(), " met the index ", fault[1],
                                     ", which is out of range for a size of ", fault[2]);
  events::publish({.kind = events::Kind::failure, .device = name().c_str(), .text = message});
  throw check->error.emplace(ErrorKind::index, message);
}

Tensor GpuDevice::allocate(TensorType type) {
  auto buffer = std::make_shared<Buffer>(pool_, type.nbytes());
  Layout layout{row_major_strides(type.shape)};
  return {std::move(type), *this, std::move(buffer), std::move(layout)};
}

DType GpuDevice::total_of(DType dtype) const {
  if (kind_of(dtype) != wb::Kind::floating) return dtype;
  return driver_->properties.has_double ? DType::float64 : DType::float32;
}

const Tensor& GpuDevice::index_fault() {
  if (!index_fault_) {
    const Tensor fresh = allocate({DType::int64, {3}});
    clear(fresh);
    index_fault_ = fresh;
  }
  return index_fault_;
}

size_t GpuDevice::Hash::operator()(const Specialization& x) const {
  size_t hash = std::hash<const char*>()(x.file);
  for (const auto& p : x.parameters) hash = 31 * hash + std::hash<decltype(p.value)>()(p.value);
  return hash;
}

Function GpuDevice::function(const Specialization& kernel) {
  const auto known = functions_.find(kernel);
  if (known != functions_.end()) return known->second;
  return functions_.emplace(kernel, build(kernel.source())).first->second;
}

Function GpuDevice::build(std::string source) {
  const int64_t start_ns = now_ns();
  const std::string binary = [&] {
    const host::Unlocked unlocked;
    return binary_for(*driver_, preamble(driver_->properties.dialect) + source);
  }();
  const Function function = pool_.retry_without_cache([&] { return driver_->load(binary); });
  events::publish({.kind = events::Kind::compilation,
                   .name = "kernel",
                   .device = name().c_str(),
                   .start_ns = start_ns});
  sources_.push_back(std::move(source));
  return function;
}

Tensors GpuDevice::upload_numbers(const Call& call) {
  Tensors inputs;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& x = call.inputs[i];
    inputs.push_back(&x.device() == this || call.op.operand(i).read_by_host ? x : from_host(x));
  }
  return inputs;
}

}  // namespace wb::gpu
