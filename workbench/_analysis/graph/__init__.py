"""A recording folded into boxes, searched and profiled."""
