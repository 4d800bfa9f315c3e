// What each elementwise op does to one element. A device includes this file with the two macros
// defined and the functions below in scope, and so has a kernel for every row.
//
// A row is built for each dtype T that its expression compiles with. Keep expressions free of
// branches and library calls, so that they vectorize.

// clang-format off
WB_BINARY(add,           x + y)
WB_BINARY(subtract,      x - y)
WB_BINARY(multiply,      x * y)
WB_BINARY(divide,        divide(x, y))
WB_BINARY(floor_divide,  floor_divide(x, y))
WB_BINARY(remainder,     remainder(x, y))
WB_BINARY(pow,           pow(x, y))
WB_BINARY(maximum,       maximum(x, y))
WB_BINARY(minimum,       minimum(x, y))

WB_UNARY(negative,       -x)
WB_UNARY(positive,       +x)
WB_UNARY(abs,            abs(x))
WB_UNARY(sign,           sign(x))
WB_UNARY(square,         x * x)
WB_UNARY(sqrt,           sqrt(x))
WB_UNARY(exp,            exp(x))
WB_UNARY(log,            log(x))
WB_UNARY(tanh,           tanh(x))
WB_UNARY(tanh_slope,     4 * logistic_slope(2 * x))

WB_UNARY(relu,           maximum(x, T(0)))
WB_UNARY(sigmoid,        logistic(x))
WB_UNARY(sigmoid_slope,  logistic_slope(x))

WB_BINARY(equal,         x == y)
WB_BINARY(not_equal,     x != y)
WB_BINARY(less,          x < y)
WB_BINARY(less_equal,    x <= y)
WB_BINARY(greater,       x > y)
WB_BINARY(greater_equal, x >= y)
WB_UNARY(isnan,          x != x)
WB_UNARY(isinf,          is_infinite(x))
WB_UNARY(isfinite,       x - x == 0)

WB_BINARY(logical_and,   x & y)
WB_BINARY(logical_or,    x | y)
WB_BINARY(logical_xor,   x ^ y)
WB_UNARY(logical_not,    invert(x))
WB_BINARY(bitwise_and,   x & y)
WB_BINARY(bitwise_or,    x | y)
WB_BINARY(bitwise_xor,   x ^ y)
WB_UNARY(bitwise_invert, invert(x))
// clang-format on
