#include "core/shape.h"

#include "core/error.h"

namespace wb {
namespace {

// Leaves room to multiply a count by any item size.
constexpr int64_t kMaxCount = int64_t{1} << 58;

std::ostream& print_tuple(std::ostream& out, const Dims& dims, const char* minus_one) {
  out << '(';
  for (size_t i = 0; i < dims.size(); ++i) {
    if (i > 0) out << ", ";
    dims[i] == -1 ? out << minus_one : out << dims[i];
  }
  return out << (dims.size() == 1 ? ",)" : ")");
}

}  // namespace

void check_limits(const Shape& shape) {
  if (shape.rank() > kMaxRank) {
    fail(ErrorKind::value, "a tensor has at most ", kMaxRank, " axes, not ", shape.rank());
  }
  // Empty axes are skipped: they hide the overflow from the count but not from the strides.
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size > 0 && (__builtin_mul_overflow(count, size, &count) || count > kMaxCount)) {
      fail(ErrorKind::value, "the shape ", shape, " is too large: the limit is 2**58 elements");
    }
  }
}

Shape checked_shape(const Dims& sizes) {
  for (int64_t size : sizes) {
    if (size < 0) fail(ErrorKind::value, "the shape ", sizes, " has a negative size");
  }
  Shape shape = sizes;
  check_limits(shape);
  return shape;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.ranked() || !b.ranked()) return Shape::unranked();
  const bool a_is_longer = a.rank() >= b.rank();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  int64_t* size = result.end() - shorter.rank();
  for (int64_t other : shorter) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1) {
      if (!compatible(*size, other)) {
        fail(ErrorKind::value, "cannot broadcast ", a, " with ", b, ": the sizes ",
             a_is_longer ? *size : other, " and ", a_is_longer ? other : *size,
             " differ and neither is 1");
      }
      *size = merge(*size, other);
    }
    ++size;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (!from.ranked() || !to.ranked()) return true;
  if (from.rank() > to.rank()) return false;
  return std::equal(from.begin(), from.end(), to.end() - from.rank(),
                    [](int64_t a, int64_t b) { return a == 1 || compatible(a, b); });
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::index, "axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisSet normalize_axes(const Dims& axes, int rank) {
  AxisSet set;
  for (int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    if (set[axis]) fail(ErrorKind::value, "axis ", axis, " is repeated in ", axes);
    set[axis] = true;
  }
  return set;
}

Dims axes_first(int rank, AxisSet chosen) {
  Dims order;
  for (bool wanted : {true, false}) {
    for (int axis = 0; axis < rank; ++axis) {
      if (chosen[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

Dims inverse_permutation(const Dims& order) {
  const int rank = static_cast<int>(order.size());
  Dims inverse(rank);
  for (int i = 0; i < rank; ++i) inverse[normalize_axis(order[i], rank)] = i;
  return inverse;
}

std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  return print_tuple(out, dims, "-1");
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return shape.ranked() ? print_tuple(out, shape, "None") : out << "(...)";
}

}  // namespace wb
