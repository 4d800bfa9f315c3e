// DLPack capsules, in and out. workbench/_tensor/array/exchange.py speaks the Python side of the
// protocol.
#include <pybind11/stl.h>

#include <algorithm>

#include "devices/cpu/cpu_device.h"
#include "devices/gpu/gpu_device.h"
#include "devices/placement.h"
#include "dispatch/handler.h"
#include "python/bindings.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace dlpack {

// The binary layout of DLPack 1.x.
struct Element {
  uint8_t code, bits;
  uint16_t lanes;
  bool operator==(const Element&) const = default;
};

struct Array {
  void* data;
  int32_t device_type, device_id, rank;
  Element element;
  const int64_t *shape, *strides;  // In elements; null strides mean row-major.
  uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char *kName = "dltensor", *kUsedName = "used_dltensor";
  Array array;
  void* context;
  void (*release)(Unversioned*);
};

struct Versioned {
  static constexpr const char *kName = "dltensor_versioned", *kUsedName = "used_dltensor_versioned";
  uint32_t major = 1, minor = 0;
  void* context;
  void (*release)(Versioned*);
  uint64_t flags;
  Array array;
};

constexpr int32_t kCpu = 1, kCuda = 2, kPinned = 3, kOpenCl = 4, kOther = 12, kManaged = 13;
constexpr uint64_t kReadOnly = 1, kCopied = 2;

Element element_of(DType dtype) {
  constexpr uint8_t kCodeOfKind[] = {6, 0, 2, 5}, kUnsigned = 1, kBFloat = 4;
  const uint8_t code = dtype == DType::bfloat16  ? kBFloat
                       : info(dtype).is_unsigned ? kUnsigned
                                                 : kCodeOfKind[static_cast<size_t>(kind_of(dtype))];
  return {code, static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

gpu::GpuDevice* as_gpu(Device& device) { return dynamic_cast<gpu::GpuDevice*>(&device); }

// DLPack's type and number.
std::pair<int32_t, int32_t> describe(Device& device) {
  if (device.kind == Device::Kind::host) return {kCpu, 0};
  const gpu::GpuDevice* gpu = as_gpu(device);
  if (!gpu) return {kOther, 0};
  return {gpu->driver().properties.dialect == gpu::Dialect::cuda ? kCuda : kOpenCl,
          std::stoi(device.name().substr(device.name().find(':') + 1))};
}

Device& device_for(const Array& array) {
  if (array.device_type == kCpu || array.device_type == kPinned) return cpu::host_device();
  if (array.device_type != kCuda && array.device_type != kManaged) {
    fail(ErrorKind::buffer, "the data is in neither the CPU's memory nor CUDA's");
  }
  try {
    Device& device = find_device(joined("cuda:", array.device_id));
    gpu::check_process();
    several_devices = true;
    return device;
  } catch (const Error& error) {
    fail(ErrorKind::buffer, error.what());
  }
}

// Kernels take a number as an argument, so they would never see a write to its memory.
bool can_be_written(const Tensor& x) {
  if (!as_gpu(x.device())) return !static_cast<const Storage&>(x.payload()).read_only;
  return !gpu::buffer_of(x).read_only && !gpu::buffer_of(x).is_number;
}

void* first_element(const Tensor& x) {
  if (!as_gpu(x.device())) return host_data(x);
  return static_cast<std::byte*>(gpu::buffer_of(x).address()) +
         x.layout().offset * itemsize(x.dtype());
}

// Neither release touches Python, so a consumer may let go on any thread.
template <class Managed>
py::object lend(const Tensor& x, bool copied) {
  const auto [type, number] = describe(x.device());
  auto* managed = new Managed{};
  managed->array = {
      first_element(x),   type, number, x.rank(), element_of(x.dtype()), x.shape().data(),
      x.strides().data(), 0};
  managed->context = new Tensor(x);
  managed->release = [](Managed* self) {
    delete static_cast<Tensor*>(self->context);
    delete self;
  };
  if constexpr (std::same_as<Managed, Versioned>) managed->flags = copied ? kCopied : 0;
  return owned(PyCapsule_New(managed, Managed::kName, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Managed::kName)) return;  // A consumer has taken it over.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
    unused->release(unused);
  }));
}

bool is_aligned(const std::byte* address, int64_t size) {
  return reinterpret_cast<uintptr_t>(address) % size == 0;
}

// Over the bytes themselves if our kernels can read them as they are, and otherwise a copy.
std::shared_ptr<Storage> host_storage(std::span<std::byte> bytes, DType dtype, bool read_only,
                                      std::shared_ptr<void> owner) {
  // Other libraries let any byte stand for True.
  const auto is_bool = [](std::byte x) { return x <= std::byte{1}; };
  const bool has_bad_bools = dtype == DType::boolean && !std::ranges::all_of(bytes, is_bool);
  if (!has_bad_bools && is_aligned(bytes.data(), itemsize(real_dtype(dtype)))) {
    auto shared = std::make_shared<Storage>(bytes.data(), bytes.size(), std::move(owner));
    shared->read_only = read_only;
    return shared;
  }
  auto copy = std::make_shared<Storage>(bytes.size());
  std::ranges::transform(bytes, copy->data(), [=](std::byte x) {
    return has_bad_bools ? std::min(x, std::byte{1}) : x;
  });
  return copy;
}

Tensor view_of(const Array& array, bool read_only, std::shared_ptr<void> owner) {
  Device& device = device_for(array);
  gpu::GpuDevice* gpu = as_gpu(device);
  const auto row = std::ranges::find(kDTypes, array.element,
                                     [](const DTypeInfo& ours) { return element_of(ours.dtype); });
  if (row == std::end(kDTypes)) {
    fail(ErrorKind::buffer, "there is no dtype for DLPack's code ", +array.element.code, " with ",
         +array.element.bits, " bits");
  }
  TensorType type{row->dtype, checked_shape({array.shape, array.shape + array.rank})};
  if (type.shape.count() == 0) return gpu ? gpu->allocate(type) : cpu::allocate(type);

  std::byte* first = static_cast<std::byte*>(array.data) + array.byte_offset;
  Layout layout{array.strides ? Dims(array.strides, array.strides + array.rank)
                              : row_major_strides(type.shape)};
  int64_t extent = 1;
  for (int axis = 0; axis < array.rank; ++axis) {
    const int64_t reach = (type.shape[axis] - 1) * layout.strides[axis];
    extent += std::abs(reach);
    layout.offset -= std::min<int64_t>(reach, 0);
  }
  std::byte* lowest = first - layout.offset * row->itemsize;
  if (!gpu) {
    const auto storage =
        host_storage({lowest, lowest + extent * row->itemsize}, type.dtype, read_only, owner);
    return {std::move(type), device, storage, std::move(layout)};
  }
  // A GPU moves even a complex number in one piece.
  if (!is_aligned(first, row->itemsize)) {
    fail(ErrorKind::buffer, "the data is not aligned, so it cannot be shared");
  }
  // Kernels choose wide loads by the offset alone, so it is counted from an aligned address.
  const int64_t slack = reinterpret_cast<uintptr_t>(lowest) % gpu::kAlignment;
  layout.offset += slack / row->itemsize;
  const auto buffer = std::make_shared<gpu::Buffer>(gpu->pool(), slack + extent * row->itemsize,
                                                    lowest - slack, std::move(owner));
  buffer->read_only = read_only;
  return {std::move(type), device, buffer, std::move(layout)};
}

template <class Managed>
Tensor take_over(PyObject* capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  PyCapsule_SetName(capsule, Managed::kUsedName);
  std::shared_ptr<Managed> owner(managed, [](Managed* self) {
    if (self->release) self->release(self);
  });
  bool read_only = false;
  if constexpr (std::same_as<Managed, Versioned>) {
    if (managed->major != 1) fail(ErrorKind::buffer, "DLPack ", managed->major, ".x is too new");
    read_only = managed->flags & kReadOnly;
  }
  return view_of(managed->array, read_only, std::move(owner));
}

}  // namespace dlpack

void bind_dlpack(py::module_& module) {
  using namespace dlpack;
  module.def("dlpack_device", describe);
  module.def("to_dlpack",
             [](py::handle object, bool versioned, bool copied, std::optional<uintptr_t> stream) {
               Handle& handle = expect_handle(object, "self");
               note_escape(handle.read(), "__dlpack__()");
               handle.wait();
               const Tensor x = handle.expose(can_be_written(handle.peek()));
               if (gpu::GpuDevice* gpu = as_gpu(x.device()); gpu && stream)
                 gpu->driver().make_stream_wait(*stream);
               return versioned ? lend<Versioned>(x, copied) : lend<Unversioned>(x, copied);
             });
  module.def("from_dlpack", [](py::handle capsule) {
    if (PyCapsule_IsValid(capsule.ptr(), Versioned::kName)) {
      return wrap(take_over<Versioned>(capsule.ptr()));
    }
    if (!PyCapsule_IsValid(capsule.ptr(), Unversioned::kName)) {
      fail(ErrorKind::buffer, "__dlpack__ gave ", type_name(capsule),
           ", not an unused DLPack capsule");
    }
    return wrap(take_over<Unversioned>(capsule.ptr()));
  });
}

}  // namespace wb::python
