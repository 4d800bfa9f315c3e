// Compiled once per instruction set, with WB_ISA naming the namespace. See math.h for what such a
// file may call.
#include "devices/cpu/loops.h"

#include "devices/cpu/vector/complex.h"
#include "devices/cpu/vector/functions.h"
#include "devices/cpu/vector/reduce.h"

namespace wb::cpu {
namespace {

// C++ promotes small integers to int on the way.
template <class T, class Value>
using Result = std::conditional_t<std::same_as<Value, int>, T, Value>;

template <class Formula, class T>
void unary_loop(const void* const* inputs, void* output, int64_t count) {
  using Out = Result<T, decltype(Formula::at(T()))>;
  const T* x = static_cast<const T*>(inputs[0]);
  WB_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) static_cast<Out*>(output)[i] = Out(Formula::at(x[i]));
}

template <class Formula, class T>
void binary_loop(const void* const* inputs, void* output, int64_t count) {
  using Out = Result<T, decltype(Formula::at(T(), T()))>;
  const T *x = static_cast<const T*>(inputs[0]), *y = static_cast<const T*>(inputs[1]);
  WB_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) static_cast<Out*>(output)[i] = Out(Formula::at(x[i], y[i]));
}

template <class Formula, Real T>
void by_row_loop(const void* matrix, const void* column, void* output, int64_t length,
                 int64_t begin, int64_t end) {
  const T* x = static_cast<const T*>(matrix);
  for (int64_t row = begin / length; begin < end; begin = ++row * length) {
    const T y = static_cast<const T*>(column)[row];
    const int64_t stop = (row + 1) * length < end ? (row + 1) * length : end;
    WB_INDEPENDENT
    for (int64_t i = begin; i < stop; ++i) static_cast<T*>(output)[i] = Formula::at(x[i], y);
  }
}

template <class T>
void where_loop(const void* const* inputs, void* output, int64_t count) {
  const auto* condition = static_cast<const uint8_t*>(inputs[0]);
  const T *x = static_cast<const T*>(inputs[1]), *y = static_cast<const T*>(inputs[2]);
  WB_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    const T chosen = x[i], other = y[i];  // Loaded first, so that the choice is a blend.
    static_cast<T*>(output)[i] = condition[i] ? chosen : other;
  }
}

#define WB_FORMULA(name, expression, ...)                           \
  struct name##_formula {                                           \
    template <class T>                                              \
    WB_INLINE static auto at(__VA_ARGS__) -> decltype(expression) { \
      return expression;                                            \
    }                                                               \
  };
#define WB_UNARY(name, expression) WB_FORMULA(name, expression, T x)
#define WB_BINARY(name, expression) WB_FORMULA(name, expression, T x, T y)
#include "ops/formulas.inc"
#undef WB_UNARY
#undef WB_BINARY

struct SmallPower {
  WB_INLINE static float at(float x, float y) { return small_power(x, y); }
};

// A loop that may call the library's pow is not vectorized, so look first whether it must.
void float_power_loop(const void* const* inputs, void* output, int64_t count) {
  const float* y = static_cast<const float*>(inputs[1]);
  int others = 0;
  for (int64_t i = 0; i < count; ++i) others |= !is_small_exponent(y[i]);
  const MapLoop loop = others ? binary_loop<pow_formula, float> : binary_loop<SmallPower, float>;
  loop(inputs, output, count);
}

// So quick that writing a broadcast operand out in full would take as long again.
template <class Formula>
concept Arithmetic =
    std::same_as<Formula, add_formula> || std::same_as<Formula, subtract_formula> ||
    std::same_as<Formula, multiply_formula> || std::same_as<Formula, divide_formula>;

template <class Formula, class T>
void add_map(LoopSink& sink, const char* op) {
  if constexpr (std::same_as<Formula, pow_formula> && std::same_as<T, float>) {
    sink.add(op, dtype_of<T>(), {.map = float_power_loop});
  } else if constexpr (Arithmetic<Formula> && Real<T>) {
    sink.add(op, dtype_of<T>(),
             {.map = binary_loop<Formula, T>, .map_by_row = by_row_loop<Formula, T>});
  } else if constexpr (requires(T x) { Formula::at(x); }) {
    sink.add(op, dtype_of<T>(), {.map = unary_loop<Formula, T>});
  } else if constexpr (requires(T x) { Formula::at(x, x); }) {
    sink.add(op, dtype_of<T>(), {.map = binary_loop<Formula, T>});
  }
}

template <class R, class T, class Term = Identity>
void add_reduction(LoopSink& sink, const char* op) {
  sink.add(op, dtype_of<T>(),
           {.rows = reduce_rows<R, T, Term>, .columns = reduce_columns<R, T, Term>});
}

template <class T>
void add_loops(LoopSink& sink) {
#define WB_UNARY(name, expression) add_map<name##_formula, T>(sink, #name);
#define WB_BINARY WB_UNARY
#include "ops/formulas.inc"
  sink.add("where", dtype_of<T>(), {.map = where_loop<T>});

  if constexpr (Ordered<T>) {
    add_reduction<Max, T>(sink, "max");
    add_reduction<Min, T>(sink, "min");
  }
  if constexpr (std::same_as<T, bool>) {
    add_reduction<Max, T>(sink, "any");
    add_reduction<Min, T>(sink, "all");
  } else if constexpr (Real<T> || sizeof(T) >= 8) {
    add_reduction<Sum, T>(sink, "sum");
    add_reduction<Product, T>(sink, "prod");
  }
  if constexpr (Real<T>) {
    add_reduction<Sum, T, Squared>(sink, "mean_square");
    sink.add("standardize", dtype_of<T>(), {.standardize = standardize_rows<T>});
    sink.add("softmax", dtype_of<T>(), {.rows = softmax_rows<false, T>});
    sink.add("log_softmax", dtype_of<T>(), {.rows = softmax_rows<true, T>});
  }
}

}  // namespace

void WB_ISA::collect_loops(LoopSink& sink) {
#ifdef WB_ALL_DTYPES
#define WB_ROW(id, name, type) add_loops<type>(sink);
  WB_DTYPES(WB_ROW)
#else
  add_loops<float>(sink);
  add_loops<double>(sink);
#endif
}

}  // namespace wb::cpu
