"""The FLOPs and the memory of our own ops."""

from workbench._recording.dialect.costs import Costs, FlopFormula, convolution, product

_FLOPS: dict[str, FlopFormula] = {
    "matmul": product(),
    "convolve": lambda call: convolution(call.outputs[0], call.inputs[1]),
    "convolve_to_input": lambda call: convolution(call.inputs[0], call.inputs[1]),
    "convolve_to_weight": lambda call: convolution(call.inputs[0], call.outputs[0]),
}
_VIEWS = """identity reshape permute_dims expand_dims squeeze slice broadcast_to unstack
    stop_gradient custom_gradient assign pack unpack"""

COSTS = Costs(_FLOPS, frozenset(_VIEWS.split()).__contains__)
