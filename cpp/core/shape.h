// Shapes and axes. Sizes and even the rank may be unknown, so that the shape rules of eager ops
// also serve graphs whose inputs do not exist yet.
#pragma once

#include <bitset>
#include <cstdint>
#include <ostream>

#include "core/dtype.h"
#include "core/small_vector.h"

namespace wb {

inline constexpr int kMaxRank = 64;
inline constexpr int64_t kUnknown = -1;

using Dims = SmallVector<int64_t, 4>;
using AxisSet = std::bitset<kMaxRank>;

class Shape : public Dims {
 public:
  using Dims::Dims;
  Shape() {}
  Shape(Dims sizes) : Dims(std::move(sizes)) {}

  static Shape unranked() {
    Shape shape;
    shape.ranked_ = false;
    return shape;
  }

  bool ranked() const { return ranked_; }
  int rank() const { return static_cast<int>(size()); }

  // The number of elements, or kUnknown.
  int64_t count() const {
    int64_t count = 1;
    for (int64_t size : *this) {
      if (size == kUnknown) return kUnknown;
      count *= size;
    }
    return ranked_ ? count : kUnknown;
  }

  friend bool operator==(const Shape& a, const Shape& b) = default;

 private:
  bool ranked_ = true;
};

struct TensorType {
  DType dtype;
  Shape shape;

  // Zero while a size is unknown.
  int64_t nbytes() const { return std::max<int64_t>(shape.count(), 0) * itemsize(dtype); }
  friend bool operator==(const TensorType& a, const TensorType& b) = default;
};

// Refuses a rank or an element count that index arithmetic could not represent.
void check_limits(const Shape& shape);

// A shape that a user asked for: no negative sizes, and within the limits.
Shape checked_shape(const Dims& sizes);

// Whether two sizes can be equal, and the better known of the two if so.
inline bool compatible(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
inline int64_t merge(int64_t a, int64_t b) { return a == kUnknown ? b : a; }

Shape broadcast(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

// Counts a negative axis from the end, and refuses one out of range.
int normalize_axis(int64_t axis, int rank);
AxisSet normalize_axes(const Dims& axes, int rank);

// The axes in order, but for the chosen ones, which move to one end.
Dims axes_first(int rank, AxisSet chosen);
inline Dims axes_last(int rank, AxisSet chosen) { return axes_first(rank, ~chosen); }
Dims inverse_permutation(const Dims& order);

std::ostream& operator<<(std::ostream& out, const Dims& dims);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace wb
