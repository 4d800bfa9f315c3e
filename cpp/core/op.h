// One descriptor per op. Bindings, type stubs and the op reference are all made from this table.
#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "core/attr.h"
#include "core/derivative.h"
#include "core/tensor.h"

namespace wb {

struct Op;

struct Call {
  const Op& op;
  TensorSpan inputs;
  AttrSpan attrs;
};

// The one way to run an op. Declared here so that rules can call it; dispatch/ defines it.
Tensors apply(const Op& op, TensorSpan inputs, AttrSpan attrs = {});

// The dtypes that an op computes in. Its `value` operands are first cast to one such dtype.
struct Domain {
  Kind lowest = Kind::boolean, highest = Kind::complex;  // Kinds outside these are refused.
  enum class Cast { none, to_bool, to_64_bits, to_float } cast = Cast::none;

  static const Domain any, ordered, numeric, real, integral, integer;
  static const Domain floating, real_floating, accumulating, logical;
};
inline constexpr Domain Domain::any{}, Domain::ordered{.highest = Kind::floating};
inline constexpr Domain Domain::numeric{Kind::integer}, Domain::real{Kind::integer, Kind::floating};
inline constexpr Domain Domain::integral{.highest = Kind::integer};
inline constexpr Domain Domain::integer{Kind::integer, Kind::integer};
// Bool and integers are cast to float32, or to 64 bits so that totals do not wrap.
inline constexpr Domain Domain::floating{.cast = Cast::to_float};
inline constexpr Domain Domain::real_floating{.highest = Kind::floating, .cast = Cast::to_float};
inline constexpr Domain Domain::accumulating{.cast = Cast::to_64_bits};
inline constexpr Domain Domain::logical{.cast = Cast::to_bool};

struct Operand {
  enum class Role {
    value,      // Promoted together with the op's other values.
    condition,  // Cast to bool.
    index,      // Integers, cast to int64.
    as_given,   // Never cast, though a Python number still takes the width of the others.
  };

  const char* name;
  Role role = Role::value;
  bool variadic = false;      // Only the last operand may be.
  bool read_by_host = false;  // So it stays where it is, wherever the op runs.
};

struct Attribute {
  enum class Kind { flag, integer, number, dims, dtype, key, object };

  const char* name;
  Kind kind;
  std::optional<Attr> fallback{};  // Absent for a required one; None is accepted if it is None.
};

// Where Python users find an op.
enum class Home { root, nn, internal };

using Types = SmallVector<TensorType, 1>;

inline Types only(TensorType type) {
  Types list;
  list.emplace_back(std::move(type));
  return list;
}

inline Types types_of(TensorSpan tensors) { return mapped<Types>(tensors, &Tensor::type); }

struct Op {
  const char* name;
  Home home = Home::root;
  const char* doc;
  const char* formula;
  std::vector<Operand> operands{};
  std::vector<Attribute> attributes{};
  Domain domain = Domain::any;
  bool takes_dtype = false;    // Whether callers may ask for it to work in, and give, a dtype.
  bool returns_tuple = false;  // Even when there happens to be one output.

  // A primitive has a shape rule, which reads only the types of its inputs, and a derivative.
  Types (*infer)(const Call&) = nullptr;
  Derivative derivative{};
  // A composed op has a body of other ops instead.
  Tensor (*compose)(const Call&) = nullptr;

  // An op that the host defines brings one kernel for all devices, and the object behind it.
  Tensors (*kernel)(const Call&, const Types&) = nullptr;
  host::Object definition{};

  size_t index = 0;  // Position in the table, by which devices find their kernels.

  const Operand& operand(size_t i) const { return operands[std::min(i, operands.size() - 1)]; }

  // Applies an op with one output. Tensors become its inputs and the rest its attributes.
  template <class... Args>
  Tensor operator()(const Args&... args) const {
    Tensors inputs;
    Attrs attrs;
    const auto sort = [&]<class Arg>(const Arg& arg) {
      if constexpr (std::derived_from<Arg, Tensor>) {
        inputs.emplace_back(arg);
      } else if constexpr (std::convertible_to<Arg, TensorSpan>) {
        inputs.append(arg.begin(), arg.end());
      } else {
        attrs.emplace_back(arg);
      }
    };
    (sort(args), ...);
    return std::move(wb::apply(*this, inputs, attrs)[0]);
  }
};

// Whether it is one of ours by these names. A registered op may have any name.
inline bool is_among(const Op& op, std::initializer_list<std::string_view> names) {
  return !op.definition && std::ranges::count(names, op.name) > 0;
}

// Adds an op to the table.
const Op& define(Op op);
const std::deque<Op>& op_table();
const Op& find_op(std::string_view name);

}  // namespace wb
