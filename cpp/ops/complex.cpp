// Between complex numbers and their parts. All of these are linear over the reals.
#include "ops/ops.h"

namespace wb::ops {

const Op& real = define({
    .name = "real",
    .doc = "The real part of each element.",
    .formula = "Re x",
    .operands = {{"x"}},
    .infer = real_type_rule,
    .derivative = linear(pass_through),
});

const Op& imag = define({
    .name = "imag",
    .doc = "The imaginary part of each element.",
    .formula = "Im x",
    .operands = {{"x"}},
    .infer = real_type_rule,
    .derivative = linear([](Seed g) { return complex(constant(0, g.dtype()), g); }),
});

const Op& conj = define({
    .name = "conj",
    .doc = "Each element with the sign of its imaginary part flipped.",
    .formula = "Re x - i · Im x",
    .operands = {{"x"}},
    .infer = same_type_rule,
    .derivative = linear([](Seed g) { return conjugated(g); }),
});

const Op& complex = define({
    .name = "complex",
    .home = Home::internal,
    .doc = "Complex numbers from their parts.",
    .formula = "real + i · imag",
    .operands = {{"real"}, {"imag"}},
    .domain = Domain::real_floating,
    .infer =
        [](const Call& call) {
          Types types = broadcast_rule(call);
          types[0].dtype = promote(types[0].dtype, Kind::complex);
          return types;
        },
    .derivative = linear(pass_through, [](Seed g) { return imag(g); }),
});

}  // namespace wb::ops
