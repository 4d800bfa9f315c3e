// DLPack capsules, in and out. workbench/_array/exchange.py speaks the Python side of the protocol.
#include <algorithm>
#include <cstring>

#include "devices/cpu/cpu_device.h"
#include "dispatch/handler.h"
#include "python/bindings.h"
#include "python/handle.h"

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

constexpr int32_t kCpu = 1;
constexpr uint64_t kReadOnly = 1, kCopied = 2;

Element element_of(DType dtype) {
  constexpr uint8_t kCodeOfKind[] = {6, 0, 2, 5}, kUnsigned = 1, kBFloat = 4;
  const uint8_t code = dtype == DType::bfloat16  ? kBFloat
                       : info(dtype).is_unsigned ? kUnsigned
                                                 : kCodeOfKind[static_cast<size_t>(kind_of(dtype))];
  return {code, static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

// Neither release touches Python, so a consumer may let go on any thread.
template <class Managed>
py::object lend(const Tensor& x, bool copied) {
  auto* managed = new Managed{};
  managed->array = {host_data(x),       kCpu, 0, x.rank(), element_of(x.dtype()), x.shape().data(),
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

Tensor view_of(const Array& array, bool read_only, std::shared_ptr<void> owner) {
  if (array.device_type != kCpu) fail(ErrorKind::buffer, "the data is not in the CPU's memory");
  const auto row = std::ranges::find(kDTypes, array.element,
                                     [](const DTypeInfo& ours) { return element_of(ours.dtype); });
  if (row == std::end(kDTypes)) {
    fail(ErrorKind::buffer, "there is no dtype for DLPack's code ", +array.element.code, " with ",
         +array.element.bits, " bits");
  }
  TensorType type{row->dtype, checked_shape({array.shape, array.shape + array.rank})};
  if (type.shape.count() == 0) return cpu::allocate(std::move(type));

  std::byte* first = static_cast<std::byte*>(array.data) + array.byte_offset;
  if (reinterpret_cast<uintptr_t>(first) % itemsize(real_dtype(type.dtype)) != 0) {
    fail(ErrorKind::buffer, "the data is not aligned, so it cannot be shared");
  }
  Layout layout{array.strides ? Dims(array.strides, array.strides + array.rank)
                              : row_major_strides(type.shape)};
  int64_t extent = 1;
  for (int axis = 0; axis < array.rank; ++axis) {
    const int64_t reach = (type.shape[axis] - 1) * layout.strides[axis];
    extent += std::abs(reach);
    layout.offset -= std::min<int64_t>(reach, 0);
  }
  const auto storage = std::make_shared<Storage>(first - layout.offset * row->itemsize,
                                                 extent * row->itemsize, std::move(owner));
  storage->read_only = read_only;
  return {std::move(type), cpu::host_device(), storage, std::move(layout)};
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
  module.def("to_dlpack", [](py::handle object, bool versioned, bool copied) {
    Handle& handle = expect_handle(object, "self");
    note_escape(handle.read(), "__dlpack__()");
    const Tensor& x = handle.expose();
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
