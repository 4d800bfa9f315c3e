#include "python/tensor/arguments.h"

#include "python/tensor/conversion.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"
#include "python/tensor/subscript.h"

namespace wb::python {
namespace {

using Objects = SmallVector<PyObject*, 6>;

// What PyTorch and NumPy users type.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"dim", "axis"}, {"keepdim", "keepdims"}, {"ddof", "correction"}};

const char* parameter_name(const Op& op, size_t i) {
  return i < op.operands.size() ? op.operands[i].name : op.attributes[i - op.operands.size()].name;
}

// PyTorch's reductions, but for `any` and `all`, take an empty `dim` for all axes.
bool takes_empty_dim_for_all(const Op& op) {
  return !op.definition && op.domain.cast != Domain::Cast::to_bool && op.attributes.size() > 1 &&
         std::string_view(op.attributes[1].name) == "keepdims";
}

void place_keyword(const Op& op, Objects& given, std::string_view name, PyObject* value) {
  if (name == "dim" && is_sequence(value) && py::len(value) == 0 && takes_empty_dim_for_all(op)) {
    value = Py_None;
  }
  for (const auto& [synonym, ours] : kSynonyms)
    name = name == synonym && !op.definition ? ours : name;
  for (size_t i = 0; i < given.size(); ++i) {
    if (name != parameter_name(op, i)) continue;
    if (given[i]) fail(ErrorKind::type, name, " is given twice");
    given[i] = value;
    return;
  }
  // np.sum(x) and its kin call x.sum(out=None, dtype=None).
  if (value == Py_None && (name == "out" || name == "dtype")) return;
  fail(ErrorKind::type, "there is no parameter named '", name, "'");
}

int64_t parse_integer(py::handle object, const char* name) {
  PyObject* index = PyNumber_Index(object.ptr());
  if (!index) {
    PyErr_Clear();
    fail(ErrorKind::type, name, " takes integers, not ", type_name(object));
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(owned(index).ptr(), &overflow);
  if (overflow != 0) fail(ErrorKind::overflow, name, " has an integer of more than 64 bits");
  return value;
}

Dims parse_dims(py::handle object, const char* name) {
  if (!is_sequence(object)) return {parse_integer(object, name)};
  return mapped<Dims>(frozen(object), [&](py::handle item) { return parse_integer(item, name); });
}

Attr parse_number(py::handle object, const char* name) {
  if (PyLong_Check(object.ptr())) return parse_integer(object, name);
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail(ErrorKind::type, name, " must be a number, not ", type_name(object));
  }
  return value;
}

// The objects of a variadic operand follow the others.
Operands parse_inputs(const Op& op, const Objects& given) {
  Objects objects(given.begin(), given.begin() + op.operands.size());
  if (objects.empty() || !op.operands.back().variadic) return parse_operands(op, objects);
  const char* name = op.operands.back().name;
  if (!is_sequence(objects.back())) {
    fail(ErrorKind::type, name, " must be a list or tuple, not ", type_name(objects.back()));
  }
  const py::tuple items = frozen(objects.back());
  if (items.empty()) fail(ErrorKind::value, name, " is empty");
  objects.pop_back();
  for (py::handle item : items) objects.push_back(item.ptr());
  return parse_operands(op, objects);
}

}  // namespace

bool has_pytorch_keyword(PyObject* names) {
  const auto is_pytorchs = [](py::handle name) {
    return PyUnicode_CompareWithASCIIString(name.ptr(), "dim") == 0 ||
           PyUnicode_CompareWithASCIIString(name.ptr(), "keepdim") == 0;
  };
  const auto keywords = py::reinterpret_borrow<py::tuple>(names);
  return std::any_of(keywords.begin(), keywords.end(), is_pytorchs);
}

size_t positional_attributes(const Op& op) {
  return op.home == Home::internal || op.definition ? op.attributes.size() : !op.attributes.empty();
}

Arguments parse_arguments(const Op& op, PyObject* const* args, size_t positional, PyObject* names) {
  const size_t operands = op.operands.size(), most = operands + positional_attributes(op);
  Objects given(operands + op.attributes.size(), nullptr);
  std::copy_n(args, std::min(positional, most), given.begin());
  py::object spread;
  if (positional > most) {
    // x.reshape(2, 3) means x.reshape((2, 3)).
    if (op.attributes.size() != 1 || op.attributes[0].kind != Attribute::Kind::dims) {
      fail(ErrorKind::type, "takes at most ", most, " arguments by position, not ", positional);
    }
    spread =
        tuple_of(std::span(args + operands, args + positional), py::reinterpret_borrow<py::object>);
    given.back() = spread.ptr();
  }
  std::optional<DType> dtype;
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i) {
    const char* name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(names, i));
    if (!name) throw py::error_already_set();
    PyObject* value = args[positional + i];
    if (op.takes_dtype && value != Py_None && std::string_view(name) == "dtype") {
      dtype = parse_dtype(value);
    } else {
      place_keyword(op, given, name, value);
    }
  }

  Attrs attrs;
  for (size_t i = 0; i < given.size(); ++i) {
    const Attribute* attribute = i < operands ? nullptr : &op.attributes[i - operands];
    if (!given[i] && !(attribute && attribute->fallback)) {
      fail(ErrorKind::type, "the argument ", parameter_name(op, i), " is missing");
    }
    if (attribute) {
      attrs.push_back(given[i] ? parse_attribute(*attribute, given[i]) : *attribute->fallback);
    }
  }
  return {parse_inputs(op, given), std::move(attrs), dtype};
}

Attr parse_attribute(const Attribute& attribute, py::handle object) {
  if (object.is_none() && attribute.fallback && attribute.fallback->is_none()) return None();
  switch (attribute.kind) {
    case Attribute::Kind::flag:
      if (!PyLong_Check(object.ptr()) && std::string_view(type_name(object)) != "numpy.bool") {
        fail(ErrorKind::type, attribute.name, " must be True or False, not ", type_name(object));
      }
      return PyObject_IsTrue(object.ptr()) == 1;
    case Attribute::Kind::integer:
      return parse_integer(object, attribute.name);
    case Attribute::Kind::number:
      return parse_number(object, attribute.name);
    case Attribute::Kind::dims:
      return parse_dims(object, attribute.name);
    case Attribute::Kind::dtype:
      return parse_dtype(object);
    case Attribute::Kind::object:
      if (handle_of(object)) {
        fail(ErrorKind::type, attribute.name, " is an attribute, so it cannot be a tensor");
      }
      return hold(is_traced_float(object) ? owned(PyNumber_Float(object.ptr())) : object);
    case Attribute::Kind::key:
      break;
  }
  return parse_subscript(object).key;
}

Shape parse_shape(const PartialShape& sizes) {
  if (!sizes) return Shape::unranked();
  Shape shape;
  for (const auto& size : *sizes) shape.push_back(size ? checked_shape({*size})[0] : kUnknown);
  check_limits(shape);
  return shape;
}

py::object to_python(const Attr& attr) {
  const auto convert = []<class T>(const T& value) -> py::object {
    if constexpr (std::is_arithmetic_v<T>) return py::cast(value);
    if constexpr (std::same_as<T, DType>) return dtype_object(value);
    if constexpr (std::same_as<T, Dims>)
      return tuple_of(value, [](int64_t i) { return py::int_(i); });
    if constexpr (std::same_as<T, Key>) return tuple_of(value, key_item_object);
    if constexpr (std::same_as<T, host::Object>) return held(value);
    return py::none();
  };
  return std::visit(convert, attr.variant());
}

py::object to_python(const Shape& shape) {
  if (!shape.ranked()) return py::none();
  return tuple_of(shape, [](int64_t size) -> py::object {
    return size == kUnknown ? py::none() : py::cast(size);
  });
}

py::tuple to_python(const TensorType& type) {
  return py::make_tuple(to_python(type.shape), dtype_object(type.dtype));
}

py::list to_python(const Types& types) {
  return tuple_of(types, [](const TensorType& type) { return to_python(type); });
}

py::dict by_name(const Op& op, AttrSpan attrs) {
  py::dict named;
  for (size_t i = 0; i < attrs.size(); ++i) named[op.attributes[i].name] = to_python(attrs[i]);
  return named;
}

}  // namespace wb::python
