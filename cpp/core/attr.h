// Attributes: the arguments of an op that are not tensors.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <variant>

#include "core/host.h"
#include "core/key.h"
#include "core/shape.h"

namespace wb {

class Routine;

using None = std::monostate;

class Attr {
 public:
  using Variant = std::variant<None, bool, int64_t, double, DType, Dims, Key,
                               std::shared_ptr<const Routine>, host::Object>;

  Attr() = default;
  template <class T>
    requires std::convertible_to<T, Variant>
  Attr(T&& value) : value_(std::forward<T>(value)) {}

  const Variant& variant() const { return value_; }
  bool is_none() const { return std::holds_alternative<None>(value_); }
  bool flag() const { return std::get<bool>(value_); }
  int64_t integer() const { return std::get<int64_t>(value_); }
  DType dtype() const { return std::get<DType>(value_); }
  const Dims& dims() const { return std::get<Dims>(value_); }
  const Key& key() const { return std::get<Key>(value_); }
  const host::Object& object() const { return std::get<host::Object>(value_); }
  const auto& routine() const { return std::get<std::shared_ptr<const Routine>>(value_); }

  bool is_real() const { return std::holds_alternative<double>(value_); }
  // A number is stored as an integer when it is one, so that int64 values stay exact.
  template <class T>
  T number() const {
    return is_real() ? convert<T>(std::get<double>(value_)) : convert<T>(integer());
  }

  // None stands for every axis.
  AxisSet axes(int rank) const {
    return is_none() ? ~AxisSet() >> (kMaxRank - rank) : normalize_axes(dims(), rank);
  }

 private:
  Variant value_;
};

using Attrs = SmallVector<Attr, 3>;
using AttrSpan = std::span<const Attr>;

}  // namespace wb
