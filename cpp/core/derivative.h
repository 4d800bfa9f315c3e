// Derivative rules, written once out of ordinary ops so that every order follows.
//
// A rule is a lambda from a gradient of the output to the gradient of one operand. Its parameter
// types say which forward values it reads, and a tape saves exactly those:
//
//     [](Seed g, Output y) { return g * y; }
//
// A rule that returns `Tensors` gives the gradients of all the operands at once.
//
// The engine sums over broadcast axes, casts to the operand's dtype, never calls a rule for an
// absent gradient, and derives forward mode from the same rules.
#pragma once

#include <functional>
#include <vector>

#include "core/attr.h"
#include "core/tensor.h"

namespace wb {

struct Op;

// What a rule may know about the call it differentiates.
struct Site {
  const Op& op;
  size_t operand;  // The one whose gradient is wanted.
  AttrSpan attrs;
  std::span<const TensorType> input_types, output_types;
  TensorSpan inputs, outputs;  // Null unless a rule asked for them.
  TensorSpan seeds;            // One per output; null where no gradient arrived.

  const Shape& shape() const { return input_types[operand].shape; }
};

// Parameter types of a rule, beside `const Site&`.
struct Seed : Tensor {};
struct Output : Tensor {};
struct Outputs : TensorSpan {};
template <size_t I>
struct Input : Tensor {};
template <size_t First>
struct InputsFrom : TensorSpan {};

class Rule {
 public:
  // No rule: the operand, such as an index or a condition, has no gradient.
  Rule(std::nullptr_t) {}
  template <class Lambda>
  Rule(Lambda) : Rule(Lambda(), &Lambda::operator()) {}

  explicit operator bool() const { return one_ || all_; }
  bool is_joint() const { return all_ != nullptr; }
  Tensor one(const Site& site) const { return one_(site); }
  Tensors all(const Site& site) const { return all_(site); }

  bool reads_outputs() const { return reads_ & kOutputBit; }
  bool reads_input(size_t index) const { return reads_ & input_bit(index); }

 private:
  static constexpr uint32_t kOutputBit = 1;
  // The top bit stands for all the inputs that have none of their own.
  static constexpr uint32_t input_bit(size_t index) { return 2u << std::min<size_t>(index, 30); }

  template <class T>
  using Tag = std::type_identity<T>;
  static const Site& fetch(Tag<const Site&>, const Site& site) { return site; }
  static Seed fetch(Tag<Seed>, const Site& site) { return {site.seeds[0]}; }
  static Output fetch(Tag<Output>, const Site& site) { return {site.outputs[0]}; }
  static Outputs fetch(Tag<Outputs>, const Site& site) { return {site.outputs}; }
  template <size_t I>
  static Input<I> fetch(Tag<Input<I>>, const Site& site) {
    return {site.inputs[I]};
  }
  template <size_t First>
  static InputsFrom<First> fetch(Tag<InputsFrom<First>>, const Site& site) {
    return {site.inputs.subspan(First)};
  }

  static constexpr uint32_t reads(auto) { return 0; }
  static constexpr uint32_t reads(Tag<Output>) { return kOutputBit; }
  static constexpr uint32_t reads(Tag<Outputs>) { return kOutputBit; }
  template <size_t I>
  static constexpr uint32_t reads(Tag<Input<I>>) {
    return input_bit(I);
  }
  template <size_t First>
  static constexpr uint32_t reads(Tag<InputsFrom<First>>) {
    return ~(input_bit(First) - 1);
  }

  template <class Lambda, class Result, class... Params>
  Rule(Lambda, Result (Lambda::*)(Params...) const) : reads_((0 | ... | reads(Tag<Params>()))) {
    constexpr auto run = [](const Site& site) { return Lambda()(fetch(Tag<Params>(), site)...); };
    if constexpr (std::same_as<Result, Tensors>) {
      all_ = run;
    } else {
      one_ = run;
    }
  }

  Tensor (*one_)(const Site&) = nullptr;
  Tensors (*all_)(const Site&) = nullptr;
  uint32_t reads_ = 0;
};

struct Derivative {
  // The structure of the Jacobian, which is what turns these rules into forward-mode ones.
  enum class Kind {
    none,         // Not differentiable: a gradient path ends here.
    elementwise,  // Diagonal: each rule multiplies by a partial, in either direction.
    linear,       // The op is its own derivative; the rules are its transpose.
    bilinear,     // Linear in each operand while the other is held fixed.
    general,      // Forward mode transposes the rules, unless there is a `tangent`.
  };

  Kind kind = Kind::none;
  std::vector<Rule> rules{};  // One per operand; the last also serves a variadic tail.
  // From the tangents of the inputs, given as the site's seeds, to those of the outputs.
  Tensors (*tangent)(const Site&) = nullptr;
  // Whether the attributes hold forward values, and so are let go with what the tape saved.
  bool attrs_are_saved = false;
  // If the first attribute is a rule of the host's: one that has `around` call that rule.
  using Around = std::function<Tensors(const std::function<Tensors()>& rule)>;
  Attr (*wrap_rule)(const Attr& rule, Around around) = nullptr;

  // A complex gradient is ∂L/∂re + i·∂L/∂im, so it is multiplied by conjugated partials. Rules of
  // these kinds give plain partials, and the engine conjugates; the others are adjoints as written.
  bool gives_plain_partials() const { return kind == Kind::elementwise || kind == Kind::bilinear; }

  const Rule* rule(size_t operand) const {
    if (rules.empty()) return nullptr;
    const Rule& rule = rules[std::min(operand, rules.size() - 1)];
    return rule ? &rule : nullptr;
  }
};

}  // namespace wb
