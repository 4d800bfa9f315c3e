#include "python/tensor/conversion.h"

#include <pybind11/complex.h>
#include <pybind11/numpy.h>

#include <cstring>

#include "devices/cpu/cpu_device.h"
#include "dispatch/handler.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"
#include "python/bindings.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"

namespace wb::python {

PyTypeObject* traced_float_type = nullptr;

namespace {

Tensor allocate_unplaced(TensorType type) {
  Tensor tensor = cpu::allocate(std::move(type));
  tensor.payload().unplaced = true;
  return tensor;
}

template <class T>
T element_from(py::handle number) {
  PyObject* object = number.ptr();
  if (PyFloat_Check(object)) return convert<T>(PyFloat_AS_DOUBLE(object));
  if (PyComplex_Check(object)) {
    if (!Complex<T> && !std::same_as<T, bool>) {
      fail(ErrorKind::type, "a complex number does not fit in ", dtype_of<T>());
    }
    return convert<T>(std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
  }
  const auto checked = [](auto value) {
    return check_fits(value, dtype_of<T>()), convert<T>(value);
  };
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return checked(value);
  if (const uint64_t large = PyLong_AsUnsignedLongLong(object); !PyErr_Occurred()) {
    return checked(large);
  }
  PyErr_Clear();
  const double rounded = PyLong_AsDouble(object);
  PyErr_Clear();
  if (Integer<T> || rounded == -1) {
    fail(ErrorKind::overflow, "an integer of more than 64 bits does not fit in ", dtype_of<T>());
  }
  return convert<T>(rounded);
}

// NumPy's float64 and complex128 are Python numbers too, but as NumPy data they keep their dtype.
DType own_dtype(py::handle number, DType floats = default_dtype(Kind::floating)) {
  const Kind kind = *number_kind(number);
  if (kind < Kind::floating) return default_dtype(kind);
  const bool is_plain = is_traced_float(number) ? !number.attr("_is_numpy").cast<bool>()
                                                : PyFloat_CheckExact(number.ptr()) ||
                                                      PyComplex_CheckExact(number.ptr());
  return promote(is_plain ? floats : DType::float64, kind);
}

// Nested lists and tuples. Reading those that hold only Python numbers runs no Python code, so
// they cannot change under us.
class Nest {
 public:
  explicit Nest(py::handle root) : root_(py::reinterpret_borrow<py::object>(root)) {
    std::vector<PyObject*> path;
    for (py::handle level = root; is_sequence(level); level = item(level, 0)) {
      if (std::ranges::count(path, level.ptr())) fail(ErrorKind::value, "the list holds itself");
      path.push_back(level.ptr());
      shape_.push_back(length(level));
      check_limits(shape_);
      if (shape_.back() == 0) break;
    }
  }

  // `floats` is the dtype that Python's floats stand for.
  Tensor to_tensor(std::optional<DType> dtype, DType floats = default_dtype(Kind::floating)) const {
    // Repeated sublists can stand for more numbers than there is memory; find out before the walk.
    cpu::allocate({dtype.value_or(DType::float32), shape_});
    DType common = shape_.count() == 0 ? floats : DType::boolean;
    const auto widen = [&](py::handle number) {
      common = promote(common, own_dtype(number, floats));
    };
    if (!for_each_number(root_, 0, widen)) return stacked(dtype, floats);

    const Tensor out = allocate_unplaced({dtype.value_or(common), shape_});
    visit(out.dtype(), [&]<class T>() {
      T* next = host_data<T>(out);
      for_each_number(root_, 0, [&](py::handle number) { *next++ = element_from<T>(number); });
    });
    return out;
  }

 private:
  static int64_t length(py::handle list) { return PySequence_Fast_GET_SIZE(list.ptr()); }
  static py::handle item(py::handle list, int64_t i) {
    return PySequence_Fast_GET_ITEM(list.ptr(), i);
  }

  // Stops and returns false at anything that is neither a list nor a Python number.
  bool for_each_number(py::handle node, int depth, const auto& use) const {
    const bool is_list = is_sequence(node);
    if (!is_list && (!number_kind(node) || is_traced_float(node))) return false;
    if (depth == shape_.rank() && !is_list) return use(node), true;
    if (depth == shape_.rank() || !is_list || length(node) != shape_[depth]) ragged(node, depth);
    for (int64_t i = 0; i < shape_[depth]; ++i) {
      if (!for_each_number(item(node, i), depth + 1, use)) return false;
    }
    return true;
  }

  [[noreturn]] void ragged(py::handle node, int depth) const {
    if (node.is(root_)) fail(ErrorKind::value, "the list holds itself");
    const auto describe = [](int64_t size) {
      return size < 0 ? "a number" : "a list of " + std::to_string(size);
    };
    fail(ErrorKind::value, "the lists are ragged: along axis ", depth - 1, " there is ",
         describe(depth < shape_.rank() ? shape_[depth] : -1), " and then ",
         describe(is_sequence(node) ? length(node) : -1));
  }

  // Lists that hold tensors or arrays are stacked, which keeps them on the tape.
  Tensor stacked(std::optional<DType> dtype, DType floats) const {
    static thread_local int depth = 0;
    const Override deeper(depth, depth + 1);
    if (depth > kMaxRank) fail(ErrorKind::value, "the list holds itself, or is nested too deep");
    Tensors parts;
    for (py::handle part : frozen(root_)) {
      parts.push_back(number_kind(part) ? from_number(part, dtype.value_or(own_dtype(part, floats)))
                      : is_sequence(part) ? Nest(part).to_tensor(dtype, floats)
                                          : python::to_tensor(part, dtype));
    }
    return ops::stack(parts, 0);
  }

  py::object root_;
  Shape shape_;
};

bool has_masked_elements(py::handle object) {
  const bool is_subclass =
      std::string_view(type_name(object)) != "numpy.ndarray" && py::isinstance<py::array>(object);
  return is_subclass && py::module_::import("numpy.ma").attr("is_masked")(object).cast<bool>();
}

Tensor from_array(py::handle object, std::optional<DType> wanted) {
  // PyTorch hands NumPy neither bfloat16, nor a parameter, nor a lazy conjugate.
  if (py::hasattr(object, "resolve_conj")) {
    const py::object plain = object.attr("detach")();
    return from_array(py::module_::import("workbench").attr("from_dlpack")(plain).attr("numpy")(),
                      wanted);
  }
  if (has_masked_elements(object)) {
    fail(ErrorKind::type, "a masked array would lose its mask; use x.filled(np.nan)");
  }
  const py::object asarray = py::module_::import("numpy").attr("asarray");
  const py::array array = asarray(object);
  const char kind = array.dtype().kind();
  // A data frame with columns of several types gives objects, which may still all be numbers.
  if (kind == 'O' && array.ndim() > 0) {
    return Nest(array.attr("tolist")()).to_tensor(wanted, DType::float64);
  }
  if (kind == 'U' || kind == 'S' || kind == 'T') {
    fail(ErrorKind::type, "a tensor holds numbers, not text");
  }
  if (kind == 'O') fail(ErrorKind::type, "cannot make a tensor from ", type_name(object));

  std::optional<DType> dtype = from_numpy_dtype(array.dtype());
  if (!dtype) {
    const bool is_real = kind == 'f';
    if (!wanted || !is_real) {
      fail(ErrorKind::type, "there is no dtype for NumPy's ", std::string(py::str(array.dtype())),
           is_real ? "; ask for another, as in asarray(data, dtype=wb.float32)" : "");
    }
    dtype = wanted;
  }
  const py::array clean = asarray(array, numpy_dtype(*dtype), "C");
  Tensor out =
      allocate_unplaced({*dtype, checked_shape({clean.shape(), clean.shape() + clean.ndim()})});
  const auto* bytes = static_cast<const uint8_t*>(clean.data());
  if (*dtype == DType::boolean) {
    std::copy_n(bytes, out.count(), host_data<bool>(out));  // NumPy lets any byte stand for True.
  } else {
    std::memcpy(host_data(out), bytes, out.type().nbytes());
  }
  return wanted && wanted != dtype ? ops::astype(out, *wanted) : out;
}

// The array holds the value, so its storage is never reused while the array lives.
py::array to_numpy(py::handle object) {
  const Tensor tensor = read_back(expect_handle(object, "self").read(), "numpy()");
  std::vector<py::ssize_t> strides;
  for (int64_t stride : tensor.strides()) strides.push_back(stride * itemsize(tensor.dtype()));
  const py::capsule owner(new Tensor(tensor),
                          [](void* held) { delete static_cast<Tensor*>(held); });
  py::array array(numpy_dtype(tensor.dtype()),
                  std::vector<py::ssize_t>(tensor.shape().begin(), tensor.shape().end()),
                  std::move(strides), host_data(tensor), owner);
  array.attr("setflags")(false);
  return array;
}

// Always a new handle with an identity of its own.
py::object new_tensor(py::handle object, py::handle dtype) {
  return blaming("asarray", [&] {
    std::optional<DType> wanted;
    if (!dtype.is_none()) wanted = parse_dtype(dtype);
    Tensor tensor = to_tensor(object, wanted);
    const Handle* handle = handle_of(object);
    if (!handle) return wrap(settle(tensor));
    if (handle->peek().dtype() != tensor.dtype()) return wrap(tensor);
    return wrap(tensor.payload().exposed ? ops::copy(tensor) : ops::identity(tensor));
  });
}

}  // namespace

Tensor from_number(py::handle number, DType dtype) {
  if (is_traced_float(number)) [[unlikely]] {
    const Override with_the_host(placement.device, nullptr);
    const Tensor cast = ops::astype(to_tensor(number.attr("_symbol")), dtype);
    cast.payload().unplaced = true;
    return cast;
  }
  Tensor out = allocate_unplaced({dtype, {}});
  visit(dtype, [&]<class T>() { *host_data<T>(out) = element_from<T>(number); });
  return out;
}

Tensor from_list_beside(py::handle list, DType other) {
  return Nest(list).to_tensor(std::nullopt, promote(real_dtype(other), DType::float32));
}

bool is_array_like(py::handle object) {
  return handle_of(object) || number_kind(object) || is_sequence(object) ||
         py::hasattr(object, "__array__");
}

Tensor to_tensor(py::handle object, std::optional<DType> dtype) {
  if (const Handle* handle = handle_of(object)) {
    Tensor tensor = handle->read();
    return dtype && dtype != tensor.dtype() ? ops::astype(tensor, *dtype) : tensor;
  }
  if (number_kind(object)) return from_number(object, dtype.value_or(own_dtype(object)));
  return is_sequence(object) ? Nest(object).to_tensor(dtype) : from_array(object, dtype);
}

py::object to_number(const Tensor& tensor, const char* how) {
  if (tensor.count() != 1) {
    fail(ErrorKind::value, how, " needs a tensor of one element, not of shape ", tensor.shape());
  }
  const Tensor host = read_back(tensor, how);
  return visit(host.dtype(),
               [&]<class T>() { return py::cast(convert<Computed<T>>(*host_data<T>(host))); });
}

void bind_conversion(py::module_& module) {
  module.def("new_tensor", new_tensor);
  module.def("to_numpy", to_numpy);
  module.def("to_number", [](py::handle tensor) {
    return to_number(expect_handle(tensor, "self").read(), "item()");
  });
}

}  // namespace wb::python
